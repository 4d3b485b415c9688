type Fields = Record<string, unknown>;
type Serialize = (payload: unknown) => unknown;

export interface FastifyReply {
  request: { routeOptions: { schema?: { response?: unknown } } };
  statusCode: number;
  getHeader(name: string): unknown;
  type(contentType: string): unknown;
  getSerializationFunction(status: string): Serialize | Record<string, Serialize> | undefined;
  serialize: Serialize;
  serializer(serialize: Serialize | null): unknown;
}

/** An unquoted number that may be past 2^53. A match inside a string only costs time. */
const LONG_NUMBER = /(?:^|[:,[])-?\d{16}/;
const INTEGER = /^-?\d+$/;

export function hasResponseSchema(reply: Partial<FastifyReply>): reply is FastifyReply {
  return reply.request?.routeOptions?.schema?.response !== undefined;
}

/**
 * Serializes by a Fastify response schema, which still decides what is sent. An ID that the
 * schema turns into a number too large for JavaScript is sent as a string instead.
 */
export function serializeBySchema(reply: FastifyReply, payload: unknown): unknown {
  const serialize = serializerOf(reply);
  const repair = (json: unknown): string =>
    JSON.stringify(restoreIds(JSON.parse(json as string), payload));

  let json: unknown;
  try {
    json = serialize(payload);
  } catch {
    // Open objects and unions refuse a bigint. They may take it as a string, or else as a number.
    try {
      json = serialize(view(payload, String));
    } catch {
      return repair(serialize(view(payload, Number)));
    }
  }
  return typeof json === 'string' && LONG_NUMBER.test(json) ? repair(json) : json;
}

/** `reply.serialize` alone skips a schema given by content type, and sends the fields it omits. */
function serializerOf(reply: FastifyReply): Serialize {
  const status = String(reply.statusCode);
  const found =
    reply.getSerializationFunction(status) ??
    reply.getSerializationFunction(`${status[0]}xx`) ??
    reply.getSerializationFunction('default');
  const serialize: Serialize = (payload) => reply.serialize(payload);
  if (typeof found !== 'object') return serialize;
  const mediaType = String(reply.getHeader('content-type')).split(';')[0].trim().toLowerCase();
  return found[mediaType] ?? found['*/*'] ?? serialize;
}

/** Not a copy, because a schema also reads the getters of a class. */
function view(original: unknown, write: (value: bigint) => unknown): unknown {
  if (original instanceof Date || ArrayBuffer.isView(original)) return original;
  const value = shown(original);
  if (typeof value === 'bigint') return write(value);
  if (!isObject(value)) return value;
  if (Array.isArray(value)) return value.map((item) => view(item, write));
  return new Proxy(
    { ...value },
    { get: (_, key: string) => (key === 'toJSON' ? undefined : view(value[key], write)) },
  );
}

function restoreIds(sent: unknown, original: unknown): unknown {
  if (typeof sent === 'string') return typeof original === 'bigint' ? String(original) : sent;
  if (typeof sent === 'number' && !Number.isSafeInteger(sent)) {
    const value = shown(original);
    const isId = typeof value === 'bigint' || (typeof value === 'string' && INTEGER.test(value));
    return isId ? String(value) : sent;
  }
  if (isObject(sent)) {
    const fields = shown(original) as Fields | undefined;
    for (const key of Object.keys(sent)) sent[key] = restoreIds(sent[key], fields?.[key]);
  }
  return sent;
}

function shown(value: unknown): unknown {
  return isObject(value) && typeof value.toJSON === 'function' ? value.toJSON() : value;
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}
