export { encode, type Encoding, parse } from './id/encoding.js';
export { SnowflakeError, type SnowflakeErrorCode } from './id/error.js';
export {
  type DecodedId,
  defineLayout,
  type IdFields,
  type Layout,
  type LayoutOptions,
} from './id/layout.js';
export { type LayoutName, layouts } from './id/layouts.js';
export type { Instant } from './id/time.js';
export { isSnowflakeId } from './id/to-id.js';
