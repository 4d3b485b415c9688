import { unsupportedVersion } from '../id/unsupported.js';
import {
  type FastifyReply,
  responseSchemasOf,
  serializeBySchema,
  serializerOf,
} from './response-schema.js';
import { stringifyBigints } from './stringify-bigints.js';

type Done = (error: null, payload: unknown) => void;
type Hook = (request: object, reply: FastifyReply, payload: unknown, done: Done) => void;
type Route = { preSerialization: Hook[] };

export interface FastifyApp {
  addHook(name: 'preSerialization', hook: Hook): unknown;
}

/**
 * The conversion must come after all of the app's hooks, which may hide a field or add a bigint. So
 * on a route's first reply, the converting hook is added to the end of that route's hooks.
 */
export function convertFastifyReplies(app: FastifyApp, wanted: (reply: object) => boolean): void {
  // Fastify has no public way to run after a route's hooks, or to ask if the app set a serializer.
  // So private fields are read. They are looked up now, so that a missing one fails at start-up.
  const routeOf = privateField<Route>(sampleOf(app, 'fastify.Request'), 'fastify.context');
  const replySerializer = privateField(sampleOf(app, 'fastify.Reply'), 'fastify.reply.serializer');
  const routeSerializer = privateField(app, 'fastify.replySerializerDefault');

  const plainHook: Hook = (_request, reply, payload, done) =>
    done(null, wanted(reply) ? stringifyBigints(payload) : payload);

  const schemaHook: Hook = (request, reply, payload, done) => {
    // Fastify prefers the app's own serializer to a schema.
    const ignoresSchema = replySerializer(reply) || routeSerializer(routeOf(request));
    const serializer = !ignoresSchema && wanted(reply) && serializerOf(reply);
    if (!serializer) return plainHook(request, reply, payload, done);
    sendAsBody(reply, serializeBySchema(reply, serializer, payload));
    done(null, payload);
  };

  app.addHook('preSerialization', (request, reply, payload, done) => {
    const hooks = routeOf(request).preSerialization;
    if (!hooks.includes(plainHook) && !hooks.includes(schemaHook)) {
      hooks.push(responseSchemasOf(reply) ? schemaHook : plainHook);
    }
    done(null, payload);
  });
}

function sendAsBody(reply: FastifyReply, body: unknown): void {
  reply.serializer(() => {
    // This serializer is used only once, because Fastify may still send an error instead.
    reply.serializer(null);
    return body;
  });
}

function sampleOf(app: FastifyApp, classKey: string): object {
  return new (privateField<new () => object>(app, classKey)(app))();
}

/** Returns a reader for the field that `sample` keeps under a symbol with this description. */
function privateField<Value>(sample: object, description: string): (owner: object) => Value {
  const key = Object.getOwnPropertySymbols(sample).find((it) => it.description === description);
  if (!key) throw unsupportedVersion('Fastify', description);
  return (owner) => (owner as Record<symbol, Value>)[key];
}
