import { Transform } from 'class-transformer';
import type { OpaqueId } from '../../opaque/opaque-id.js';
import { conceal, OPAQUE_COPY, withOpaqueIds } from '../../opaque/replies.js';
import { opaqueOption } from '../input/id-input.js';
import { Refused } from './refused.js';

/** On a prototype: the kind of ID in each of its `@Opaque` properties, inherited ones included. */
const KINDS = Symbol.for('nestjs-snowflake-id.opaque-kinds');

interface Reply {
  [property: string | symbol]: unknown;
  [KINDS]?: Map<string | symbol, OpaqueId>;
  toJSON?: (key?: string) => unknown;
}

/** Sends a property of a reply class as an opaque ID, or as a list of them. */
export function Opaque(opaque: OpaqueId): PropertyDecorator {
  opaqueOption({ opaque });
  return (target, property) => {
    const prototype = target as Reply;
    if (!Object.hasOwn(prototype, KINDS)) prepareClass(prototype);
    prototype[KINDS]!.set(property, opaque);

    // ClassSerializerInterceptor calls no toJSON. A subclass may have named another kind of ID.
    Transform(({ value, obj }) => encoded(value, obj[KINDS]?.get(property) ?? opaque), {
      toPlainOnly: true,
    })(target, property);
  };
}

function prepareClass(prototype: Reply): void {
  const ownToJSON = prototype.toJSON;
  // The app's own toJSON runs on the copy, so it cannot show a plain ID under any name.
  function toJSON(this: Reply, key?: string): unknown {
    return ownToJSON ? ownToJSON.call(withOpaqueIds(this), key) : encodedFields(this);
  }
  Object.defineProperties(prototype, {
    [KINDS]: { value: new Map(prototype[KINDS]) },
    [OPAQUE_COPY]: { value: encodedCopy },
    toJSON: { value: toJSON, writable: true, configurable: true },
  });
}

function encodedCopy(this: Reply): object {
  return encodedFields(this, Object.create(Object.getPrototypeOf(this)));
}

/** Fills an object that has its class already, since `setPrototypeOf` on a copy is slow. */
function encodedFields(reply: Reply, fields: Reply = {}): Reply {
  Object.assign(fields, reply);
  for (const [property, opaque] of reply[KINDS]!) {
    if (Object.hasOwn(fields, property)) fields[property] = encoded(fields[property], opaque);
    else if (property in reply) {
      // A getter of the class. It stays out of the JSON, unless a toJSON or a schema reads it.
      Object.defineProperty(fields, property, { get: () => encoded(reply[property], opaque) });
    }
  }
  return fields;
}

/** If the class also reads requests, `plainToInstance` has refused the app's own plain ID. */
function encoded(value: unknown, opaque: OpaqueId): unknown {
  return conceal(value instanceof Refused ? value.sent : value, opaque);
}
