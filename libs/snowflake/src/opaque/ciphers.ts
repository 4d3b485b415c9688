import {
  type Cipher,
  createCipheriv,
  createDecipheriv,
  type Decipher,
  hkdfSync,
} from 'node:crypto';
import { invalidOption } from '../id/error.js';

export const MIN_SECRET_LENGTH = 32;

export interface Ciphers {
  cipher: Cipher;
  decipher: Decipher;
}

/**
 * ECB with no padding is plain AES on each block, and carries nothing over to the next. So one
 * object serves every ID, which is several times faster than making one for each.
 */
export function createCiphers(prefix: string, secret: unknown): Ciphers {
  if (typeof secret !== 'string' || secret.length < MIN_SECRET_LENGTH) {
    throw invalidOption(
      `The \`secret\` of the opaque ID "${prefix}" is ${faultOf(secret)}. Give text of at least ${MIN_SECRET_LENGTH} characters, as from \`openssl rand -base64 32\`. If it is loaded later, give a function that returns it.`,
    );
  }
  const key = Buffer.from(hkdfSync('sha256', secret, '', `nestjs-snowflake-id/${prefix}`, 16));
  return {
    cipher: createCipheriv('aes-128-ecb', key, null).setAutoPadding(false),
    decipher: createDecipheriv('aes-128-ecb', key, null).setAutoPadding(false),
  };
}

function faultOf(secret: unknown): string {
  if (!secret) return 'missing';
  return typeof secret === 'string' ? 'too short' : 'not text';
}
