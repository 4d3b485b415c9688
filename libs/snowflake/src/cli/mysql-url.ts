import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { ConnectionOptions, SslOptions } from 'mysql2';
import { invalidOption } from '../id/error.js';
import { show } from '../id/show.js';

const TLS_BY_MODE = new Map<string, SslOptions | undefined>([
  ['DISABLED', undefined],
  ['REQUIRED', { rejectUnauthorized: false }],
  ['VERIFY_CA', { rejectUnauthorized: true }],
  ['VERIFY_IDENTITY', { rejectUnauthorized: true, verifyIdentity: true }],
]);
/** The driver takes these only from the main part of the URL. */
const NOT_AS_PARAMETERS = /^(host|port|user|password|database)$/;

/**
 * The options of a `mysql2` connection for a URL. That driver ignores `ssl-mode` and `ssl-ca`, which
 * hosting providers put in their URLs, and would connect with no TLS.
 */
export function mysqlOptionsOf(text: string): ConnectionOptions {
  if (!URL.canParse(text)) return { uri: text };
  const url = new URL(text);
  const caFile = take(url, /^ssl[-_]?ca$/i);
  const mode = take(url, /^ssl[-_]?mode$/i) ?? (caFile && 'VERIFY_CA');
  refuseIgnored(url);
  if (mode === undefined) return { uri: text };

  const name = mode.toUpperCase().replace('-', '_');
  if (!TLS_BY_MODE.has(name)) {
    throw invalidOption(`The URL's ssl-mode must be one of ${[...TLS_BY_MODE.keys()].join(', ')}.`);
  }
  const tls = TLS_BY_MODE.get(name);
  const ssl = tls && caFile ? { ...tls, rejectUnauthorized: true, ca: readCa(caFile) } : tls;
  return { uri: url.href, ssl };
}

/** Refuses a parameter that the driver would ignore, since it may ask for TLS, as `useSSL` does. */
function refuseIgnored({ searchParams }: URL): void {
  // An unused pool lists the driver's options, except `charset` and `flags`, which it renames.
  const { config } = createRequire(import.meta.url)('mysql2').createPool({});
  const known = [...Object.keys({ ...config, ...config.connectionConfig }), 'charset', 'flags'];
  for (const name of searchParams.keys()) {
    if (known.includes(name) && !NOT_AS_PARAMETERS.test(name)) continue;
    throw invalidOption(
      `The MySQL driver would ignore the URL's parameter ${show(name)}. Remove it. To ask for ` +
        'TLS, use ssl-mode=VERIFY_IDENTITY or ssl-mode=REQUIRED.',
    );
  }
}

/** Removes a parameter from the URL, and gives its value. */
function take({ searchParams }: URL, name: RegExp): string | undefined {
  const [key, value] = [...searchParams].find(([key]) => name.test(key)) ?? [];
  if (key) searchParams.delete(key);
  return value;
}

function readCa(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const cause = (error as Error).message;
    throw invalidOption(`The URL's ssl-ca cannot be read: ${cause}`);
  }
}
