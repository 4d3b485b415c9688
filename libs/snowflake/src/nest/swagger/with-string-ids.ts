import type { OpenAPIObject } from '@nestjs/swagger';
import { stringifyBigints } from '../../json/stringify-bigints.js';

type Schema = Record<string, unknown>;

/** Not every bigint is an ID, so a sign is allowed. */
const DIGITS = '^-?[0-9]{1,19}$';
const FOR_NUMBERS = new Set([
  'format',
  'multipleOf',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
]);
const WITH_VALUES = new Set(['type', 'example', 'examples', 'default', 'enum', 'const']);

/**
 * Gives a copy of an OpenAPI document in which every `int64` is a string of digits. That is how a
 * bigint is sent, so the types of a generated client then match.
 */
export function withStringIds(document: OpenAPIObject): OpenAPIObject {
  const text = JSON.stringify(stringifyBigints(document));
  return JSON.parse(text, (_key, value: Schema | null) =>
    value?.format === 'int64' && value.type ? asDigits(value) : value,
  ) as OpenAPIObject;
}

function asDigits(schema: Schema): Schema {
  const keywords = Object.entries(schema)
    .filter(([keyword]) => !FOR_NUMBERS.has(keyword))
    .map(([keyword, value]) => [keyword, WITH_VALUES.has(keyword) ? asText(value) : value]);
  return { pattern: DIGITS, ...Object.fromEntries(keywords) };
}

/** Converts a number, the name of a numeric type, or a list of either. */
function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  if (value === 'integer' || value === 'number') return 'string';
  return typeof value === 'number' ? String(value) : value;
}
