/** Lets `decode` read opaque IDs. The secret is no flag, since `ps` and shell histories show those. */
import { invalidId } from '../id/to-id.js';
import { BLOCK_PATTERN, PREFIX_PATTERN } from '../opaque/block-text.js';
import { MIN_SECRET_LENGTH } from '../opaque/ciphers.js';
import { type OpaqueId, opaqueId } from '../opaque/opaque-id.js';

const VARIABLE = 'SNOWFLAKE_OPAQUE_SECRET';
const OPAQUE = `(${PREFIX_PATTERN})_${BLOCK_PATTERN}`;
const WHOLE = new RegExp(`^${OPAQUE}$`);
const WITHIN = new RegExp(`\\b${OPAQUE}\\b`, 'g');

/** Kept for the next ID, which is likely to have the same prefix. */
let kind: OpaqueId | undefined;

export function opaqueIdsIn(text: string): string[] {
  return text.match(WITHIN) ?? [];
}

/** Gives the digits of an opaque ID, and any other text as it is. */
export function toPlainId(text: string): string {
  const prefix = text.includes('_') ? WHOLE.exec(text)?.[1] : undefined;
  if (prefix === undefined) return text;
  const secret = process.env[VARIABLE] ?? '';
  if (secret.length < MIN_SECRET_LENGTH) {
    const remedy = `Set ${VARIABLE} to the app's secret, of ${MIN_SECRET_LENGTH} characters or more`;
    throw invalidId(text, `it is opaque. ${remedy}`);
  }
  if (kind?.prefix !== prefix) kind = opaqueId({ prefix, secret });
  try {
    return String(kind.parse(text));
  } catch {
    throw invalidId(text, `it is mistyped, or was made with another secret than ${VARIABLE}`);
  }
}
