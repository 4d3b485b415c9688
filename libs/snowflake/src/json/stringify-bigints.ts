import { SnowflakeError } from '../id/error.js';

type Fields = Record<string, unknown>;

/** No shallower nesting is checked for a cycle, so that ordinary bodies do not pay for it. */
const UNCHECKED_DEPTH = 16;
/** Well short of the depth at which the call stack runs out. */
const MAX_DEPTH = 1000;

/**
 * A value that `JSON.stringify` writes as it would write `value`, with each bigint as a decimal
 * string. Only the parts that hold a bigint are copied, and `value` is never changed.
 */
export function stringifyBigints(value: unknown): unknown {
  return convert(value, '', 0, []);
}

function convert(value: unknown, key: string | number, depth: number, path: object[]): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return value;
  if (depth < UNCHECKED_DEPTH) return convertObject(value, key, depth + 1, path);

  if (path.includes(value) || depth >= MAX_DEPTH) {
    const fault = path.includes(value)
      ? `circular at "${key}", so it cannot be JSON. Remove the reference back`
      : `over ${MAX_DEPTH} levels deep at "${key}". Flatten it`;
    throw new SnowflakeError('INVALID_ARGUMENT', `The value is ${fault}.`);
  }
  path.push(value);
  const converted = convertObject(value, key, depth + 1, path);
  path.pop();
  return converted;
}

function convertObject(
  value: object,
  key: string | number,
  depth: number,
  path: object[],
): unknown {
  const { toJSON } = value as Fields;
  if (typeof toJSON !== 'function') return convertContents(value, depth, path);
  if (toJSON === Date.prototype.toJSON || ArrayBuffer.isView(value)) return value;

  // Only what toJSON shows is looked at, so what it hides stays hidden.
  const shown: unknown = toJSON.call(value, String(key));
  if (typeof shown === 'bigint') return shown.toString();
  if (typeof shown !== 'object' || shown === null) return value;
  const converted = convertContents(shown, depth, path) as Fields;
  if (converted === shown) return value;
  // JSON.stringify does not ask the result of one toJSON for another.
  if (typeof converted.toJSON === 'function') delete converted.toJSON;
  return converted;
}

function convertContents(value: object, depth: number, path: object[]): object {
  if (Array.isArray(value)) return convertItems(value, depth, path);
  return ArrayBuffer.isView(value) ? value : convertFields(value as Fields, depth, path);
}

function convertItems(items: unknown[], depth: number, path: object[]): unknown[] {
  let copy: unknown[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item !== 'object' && typeof item !== 'bigint') continue;
    const converted = convert(item, index, depth, path);
    if (converted !== item) (copy ??= [...items])[index] = converted;
  }
  return copy ?? items;
}

function convertFields(fields: Fields, depth: number, path: object[]): Fields {
  let copy: Fields | undefined;
  // V8 runs this form of loop without making a list of keys.
  for (const key in fields) {
    if (!Object.prototype.hasOwnProperty.call(fields, key)) continue;
    const field = fields[key];
    if (typeof field !== 'object' && typeof field !== 'bigint') continue;
    const converted = convert(field, key, depth, path);
    if (converted !== field) (copy ??= { ...fields })[key] = converted;
  }
  return copy ?? fields;
}
