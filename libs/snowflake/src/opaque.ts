export { type OpaqueId, opaqueId, type OpaqueIdOptions } from './opaque/opaque-id.js';
