import { type FastifyReply, responseSchemasOf, serializeBySchema } from './response-schema.js';
import { stringifyBigints } from './stringify-bigints.js';

type Done = (error: null, payload: unknown) => void;

export interface FastifyApp {
  addHook(
    name: 'preSerialization',
    hook: (request: unknown, reply: FastifyReply, payload: unknown, done: Done) => void,
  ): unknown;
}

export function convertFastifyReplies(app: FastifyApp, wanted: (reply: object) => boolean): void {
  app.addHook('preSerialization', (_request, reply, payload, done) => {
    if (!wanted(reply)) done(null, payload);
    else if (responseSchemasOf(reply)) done(null, serializeNow(reply, payload));
    else done(null, stringifyBigints(payload));
  });
}

function serializeNow(reply: FastifyReply, payload: unknown): unknown {
  const body = serializeBySchema(reply, payload);
  reply.serializer(() => {
    // For this payload only: an error may still be sent in its place.
    reply.serializer(null);
    return body;
  });
  return payload;
}
