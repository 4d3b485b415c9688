import { stringifyBigints } from './stringify-bigints.js';

type Replacer = (this: unknown, key: string, value: unknown) => unknown;
type Send = (this: ExpressResponse, body: unknown) => unknown;

interface ExpressResponse {
  app: ExpressApp;
  json: Send;
  jsonp: Send;
  send: Send;
}

export interface ExpressApp {
  /** The prototype of this app's responses. Changing it affects no other Express app. */
  response: ExpressResponse;
  settings: { 'json replacer'?: unknown };
}

const extendedReplacers = new WeakSet<Replacer>();

export function convertExpressResponses(
  { response }: ExpressApp,
  wanted: (response: object) => boolean,
): void {
  for (const method of ['json', 'jsonp'] as const) {
    const write = response[method];
    response[method] = function (body) {
      return write.call(this, wanted(this) ? prepare(body, this.app) : body);
    };
  }
  const { send } = response;
  response.send = function (body) {
    return typeof body === 'bigint' ? this.json(body) : send.call(this, body);
  };
}

/**
 * Converts the body, unless the app has a replacer of its own. That replacer must see the original
 * values, so the body is left alone, and the replacer is extended to convert any bigint it returns.
 */
function prepare(body: unknown, { settings }: ExpressApp): unknown {
  const replacer = settings['json replacer'] as Replacer | undefined;
  if (typeof replacer !== 'function') return stringifyBigints(body);
  if (!extendedReplacers.has(replacer)) settings['json replacer'] = extend(replacer);
  return body;
}

function extend(replacer: Replacer): Replacer {
  const extended: Replacer = function (key, value) {
    const replaced = replacer.call(this, key, value);
    return typeof replaced === 'bigint' ? replaced.toString() : replaced;
  };
  extendedReplacers.add(extended);
  return extended;
}
