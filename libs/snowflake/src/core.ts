import { encode as encodeAnywhere, type Encoding } from './id/encoding.js';

export { createGenerator } from './generator/generator.js';
export type { IdGenerator, SnowflakeStatus } from './generator/id-generator.js';
export type { SnowflakeOptions } from './generator/options.js';
export * from './id.js';
export { parseJson } from './json/parse-json.js';
export { stringifyBigints } from './json/stringify-bigints.js';
export type { SnowflakeEvent, SnowflakeEventName, SnowflakeListener } from './lease/events.js';
export type {
  LeaseStore,
  StoreConnection,
  StoreEntry,
  StoreSnapshot,
  StoreWrite,
} from './lease/store.js';
export { localStore, type LocalStoreOptions } from './stores/local/store.js';

/** Like `encode` in `nestjs-snowflake-id/id`, but gives `'bytes'` as a Node `Buffer`. */
export function encode(id: bigint | string, encoding: 'bytes'): Buffer;
export function encode(id: bigint | string, encoding: Exclude<Encoding, 'bytes'>): string;
export function encode(id: bigint | string, encoding: Encoding): string | Buffer;
export function encode(id: bigint | string, encoding: Encoding): string | Buffer {
  const encoded = encodeAnywhere(id, encoding);
  return typeof encoded === 'string' ? encoded : Buffer.from(encoded);
}
