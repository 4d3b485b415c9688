import { SnowflakeError } from '../../id/error.js';
import type { IdType } from './id-value.js';

const TYPES: Record<string, IdType | undefined> = {
  String: 'string',
  BigInt: 'bigint',
  Number: 'number',
};

/** TypeORM loads reflect-metadata. The type is written out here so as not to depend on it. */
const reflect = Reflect as unknown as {
  getMetadata(key: string, target: object, property: string | symbol): { name: string } | undefined;
};

/**
 * Reads a decorated property's type from the compiler's metadata. It is undefined for a type that
 * cannot hold an ID.
 */
export function declaredType(prototype: object, property: string | symbol): IdType | undefined {
  return TYPES[reflect.getMetadata('design:type', prototype, property)?.name ?? ''];
}

export function unknownType(owner: string): SnowflakeError {
  return new SnowflakeError(
    'INVALID_COLUMN',
    `The type of ${owner} cannot be read as string or bigint: it is a union or another type, or ` +
      'emitDecoratorMetadata is off. Name it with the `type` option: ' +
      "{ type: 'string' } or { type: 'bigint' }.",
  );
}
