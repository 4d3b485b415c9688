import { SnowflakeError } from '../id/error.js';
import { type FastifyReply, responseSchemasOf, serializeBySchema } from './response-schema.js';
import { stringifyBigints } from './stringify-bigints.js';

type Done = (error: null, payload: unknown) => void;
type Hook = (request: object, reply: FastifyReply, payload: unknown, done: Done) => void;
type Route = { preSerialization: Hook[] };

export interface FastifyApp {
  addHook(name: 'preSerialization', hook: Hook): unknown;
}

// Fastify has no public way to run after a route's own hooks, or to ask if the app set a serializer.
const routeOf = privateField<Route>('fastify.context');
const replySerializerOf = privateField('fastify.reply.serializer');
const routeSerializerOf = privateField('fastify.replySerializerDefault');

/**
 * The conversion must come after all of the app's hooks, which may hide a field or add a bigint. So
 * on a route's first reply, it is put at the end of that route's hooks.
 */
export function convertFastifyReplies(app: FastifyApp, wanted: (reply: object) => boolean): void {
  const lastHook: Hook = (request, reply, payload, done) =>
    done(null, wanted(reply) ? convert(payload, reply, routeOf(request)) : payload);
  app.addHook('preSerialization', (request, _reply, payload, done) => {
    const hooks = routeOf(request).preSerialization;
    if (!hooks.includes(lastHook)) hooks.push(lastHook);
    done(null, payload);
  });
}

function convert(payload: unknown, reply: FastifyReply, route: Route): unknown {
  // Fastify prefers the app's own serializer to a schema.
  if (!responseSchemasOf(reply) || replySerializerOf(reply) || routeSerializerOf(route)) {
    return stringifyBigints(payload);
  }
  const body = serializeBySchema(reply, payload);
  reply.serializer(() => {
    // This serializer is used only once, because Fastify may still send an error instead.
    reply.serializer(null);
    return body;
  });
  return payload;
}

/** Reads a field that Fastify keeps under a symbol with this description. */
function privateField<Value>(description: string): (owner: object) => Value {
  let key: symbol | undefined;
  return (owner) => {
    if (!key || !(key in owner)) {
      key = Object.getOwnPropertySymbols(owner).find((it) => it.description === description);
    }
    if (key) return Reflect.get(owner, key) as Value;
    throw new SnowflakeError(
      'UNSUPPORTED',
      `This version of Fastify has no ${description}. Update nestjs-snowflake-id.`,
    );
  };
}
