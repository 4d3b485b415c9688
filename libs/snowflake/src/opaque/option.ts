import { invalidOption } from '../id/error.js';
import type { OpaqueId } from './opaque-id.js';

export interface OpaqueOption {
  /** The kind of opaque ID that stands in place of plain digits. Default: none. */
  opaque?: OpaqueId;
}

/** Gives the `opaque` option. A circular import can leave it undefined, which must not mean "none". */
export function opaqueOption(options: OpaqueOption): OpaqueId | undefined {
  if (!('opaque' in options) || typeof options.opaque?.parse === 'function') return options.opaque;
  throw invalidOption(
    '`opaque` must be what opaqueId() returned. If it is undefined here, look for a circular import.',
  );
}
