import { SnowflakeError } from '../id/error.js';
import type { Fields } from './schema-types.js';

/** Well short of the depth at which the call stack runs out. */
const MAX_DEPTH = 1000;

/**
 * A value that `JSON.stringify` writes as it would write `value`, with each bigint as a decimal
 * string. Only the parts that hold a bigint are copied, and `value` is never changed.
 */
export function stringifyBigints(value: unknown): unknown {
  return convert(value, '', []);
}

function convert(value: unknown, key: string | number, path: object[]): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return value;
  if (path.includes(value) || path.length >= MAX_DEPTH) {
    const fault = path.includes(value)
      ? `circular at "${key}", so it cannot be JSON. Remove the reference back`
      : `over ${MAX_DEPTH} levels deep at "${key}". Flatten it`;
    throw new SnowflakeError('INVALID_ARGUMENT', `The value is ${fault}.`);
  }
  path.push(value);
  const converted = convertObject(value, key, path);
  path.pop();
  return converted;
}

function convertObject(value: object, key: string | number, path: object[]): unknown {
  const { toJSON } = value as Fields;
  const hasToJSON = typeof toJSON === 'function';
  if (toJSON === Date.prototype.toJSON || ArrayBuffer.isView(value)) return value;

  // Only what toJSON shows is looked at, so what it hides stays hidden.
  const shown: unknown = hasToJSON ? toJSON.call(value, String(key)) : value;
  if (typeof shown === 'bigint') return shown.toString();
  if (typeof shown !== 'object' || shown === null || ArrayBuffer.isView(shown)) return value;
  const copy = Array.isArray(shown) ? copyItems(shown, path) : copyFields(shown as Fields, path);
  if (!copy || Array.isArray(copy)) return copy ?? value;

  // The copy keeps its class, by which a serializer that comes later knows what to hide.
  if (!hasToJSON) return Object.setPrototypeOf(copy, Object.getPrototypeOf(value));
  // JSON.stringify does not ask the result of one toJSON for another.
  if (typeof copy.toJSON === 'function') delete copy.toJSON;
  if (Object.hasOwn(copy, 'constructor')) return copy;
  // Without the class's getters, which would not find their fields in what toJSON shows.
  return Object.defineProperty(copy, 'constructor', { value: value.constructor });
}

function copyItems(items: unknown[], path: object[]): unknown[] | undefined {
  let copy: unknown[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item !== 'object' && typeof item !== 'bigint') continue;
    const converted = convert(item, index, path);
    if (converted !== item) (copy ??= [...items])[index] = converted;
  }
  return copy;
}

function copyFields(fields: Fields, path: object[]): Fields | undefined {
  let copy: Fields | undefined;
  // V8 runs this form of loop without making a list of keys.
  for (const key in fields) {
    if (!Object.prototype.hasOwnProperty.call(fields, key)) continue;
    const field = fields[key];
    if (typeof field !== 'object' && typeof field !== 'bigint') continue;
    const converted = convert(field, key, path);
    if (converted !== field) (copy ??= { ...fields })[key] = converted;
  }
  return copy;
}
