import { readFileSync } from 'node:fs';
import type { ConnectionOptions, SslOptions } from 'mysql2';
import { SnowflakeError } from '../id/error.js';

const TLS_BY_MODE = new Map<string, SslOptions | undefined>([
  ['DISABLED', undefined],
  ['REQUIRED', { rejectUnauthorized: false }],
  ['VERIFY_CA', { rejectUnauthorized: true }],
  ['VERIFY_IDENTITY', { rejectUnauthorized: true, verifyIdentity: true }],
]);

/**
 * The options of a `mysql2` connection for a URL. That driver ignores `ssl-mode` and `ssl-ca`, which
 * hosting providers put in their URLs, and would connect with no TLS.
 */
export function mysqlOptionsOf(text: string): ConnectionOptions {
  if (!URL.canParse(text)) return { uri: text };
  const url = new URL(text);
  const caFile = take(url, /^ssl[-_]?ca$/i);
  const mode = take(url, /^ssl[-_]?mode$/i) ?? (caFile && 'VERIFY_CA');
  if (mode === undefined) return { uri: text };

  const name = mode.toUpperCase().replace('-', '_');
  if (!TLS_BY_MODE.has(name)) {
    throw new SnowflakeError(
      'INVALID_OPTION',
      `The URL's ssl-mode must be one of ${[...TLS_BY_MODE.keys()].join(', ')}.`,
    );
  }
  const tls = TLS_BY_MODE.get(name);
  const ssl = tls && caFile ? { ...tls, rejectUnauthorized: true, ca: readCa(caFile) } : tls;
  return { uri: url.href, ssl };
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
    throw new SnowflakeError('INVALID_OPTION', `The URL's ssl-ca cannot be read: ${cause}`);
  }
}
