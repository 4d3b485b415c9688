import { GraphQLError, GraphQLScalarType, Kind, print, type ValueNode } from 'graphql';
import { toId } from '../../id/to-id.js';
import type { OpaqueId } from '../../opaque/opaque-id.js';
import { opaqueOption } from '../../opaque/option.js';
import { type IdType, resolveIdType, tryReadId } from '../input/id-input.js';

/** An ID as a decimal string. Resolvers return a bigint or a string, and receive a bigint. */
export const SnowflakeScalar = createScalar('SnowflakeId', 'bigint');

/** Like `SnowflakeScalar`, but resolvers receive a string. */
export const SnowflakeStringScalar = createScalar('SnowflakeIdString', 'string');

/**
 * A scalar for one kind of opaque ID. Resolvers return its text or a bigint. They receive the plain
 * ID as a bigint, or the checked text with `type: 'string'`.
 */
export function opaqueScalar(
  name: string,
  opaque: OpaqueId,
  { type = 'bigint' }: { type?: IdType } = {},
): GraphQLScalarType {
  return createScalar(name, resolveIdType(name, type, undefined), opaqueOption({ opaque }));
}

function createScalar(name: string, type: IdType, opaque?: OpaqueId): GraphQLScalarType {
  const parse = (value: unknown, node?: ValueNode): unknown => {
    const { id, problem } = tryReadId(value, type, opaque);
    if (problem !== undefined) throw new GraphQLError(problem, { nodes: node });
    return id;
  };
  return new GraphQLScalarType({
    name,
    description: opaque
      ? `An opaque ID: a string that starts with "${opaque.prefix}_".`
      : 'A 64-bit Snowflake ID, written as a string of decimal digits.',
    serialize: (value) => (opaque ? asOpaque(opaque, value) : toId(value).toString()),
    parseValue: (value) => parse(value),
    // An integer written in the query itself is read as text, so it keeps all its digits.
    parseLiteral: (node) => parse(node.kind === Kind.STRING ? node.value : print(node), node),
  });
}

/** Encodes only a bigint. Text must be opaque already, since digits may be from a client. */
function asOpaque(opaque: OpaqueId, value: unknown): string {
  if (typeof value === 'bigint') return opaque.encode(value);
  opaque.parse(value as string);
  return value as string;
}
