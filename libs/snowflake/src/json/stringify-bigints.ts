import { invalidArgument } from '../id/error.js';
import type { Fields } from './schema-types.js';

/** Well short of the depth at which the call stack runs out. */
const MAX_DEPTH = 1000;

/** The objects that contain the value being converted, from the outermost inward. */
type Path = object[];

/**
 * Replaces each bigint with a decimal string, so that `JSON.stringify` can write the value.
 * `value` is never changed: the parts that hold a bigint are copied, and the rest is shared.
 *
 * It would be faster to try `JSON.stringify` first, and convert only if that throws. But that would
 * call a `toJSON` twice, and an app's own serializer may write a bigint as a number and not throw.
 */
export function stringifyBigints(value: unknown): unknown {
  const path: Path = [];
  try {
    return convert(value, '', path);
  } catch (error) {
    if (path.length === MAX_DEPTH && isJsonAlready(value)) return value;
    throw error;
  }
}

/** A value with no bigint needs no conversion, so it may be deeper than `MAX_DEPTH`. */
function isJsonAlready(value: unknown): boolean {
  try {
    return Boolean(JSON.stringify(value));
  } catch {
    return false;
  }
}

function convert(value: unknown, key: string | number, path: Path): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return value;
  checkNesting(value, key, path);
  path.push(value);
  const converted = convertObject(value, key, path);
  path.pop();
  return converted;
}

function convertObject(value: object, key: string | number, path: Path): unknown {
  const { toJSON } = value as Fields;
  if (toJSON === Date.prototype.toJSON || ArrayBuffer.isView(value)) return value;
  if (typeof toJSON === 'function')
    return convertShown(value, toJSON.call(value, String(key)), path);
  if (Array.isArray(value)) return copyItems(value, path) ?? value;
  const copy = copyFields(value as Fields, path);
  if (!copy) return value;
  // The copy keeps its class, so that a serializer that runs later still knows what to hide.
  const prototype: object | null = Object.getPrototypeOf(value);
  return prototype === Object.prototype ? copy : Object.setPrototypeOf(copy, prototype);
}

function checkNesting(value: object, key: string | number, path: Path): void {
  // V8 inlines some(), which makes it faster here than includes().
  const circular = path.some((outer) => outer === value);
  if (!circular && path.length < MAX_DEPTH) return;
  const fault = circular
    ? `circular at "${key}", so it cannot be JSON. Remove the reference back`
    : `over ${MAX_DEPTH} levels deep at "${key}". Flatten it`;
  throw invalidArgument(`The value is ${fault}.`);
}

/** Converts what an object's `toJSON` returned. The fields that it left out stay hidden. */
function convertShown(value: object, shown: unknown, path: Path): unknown {
  if (typeof shown === 'bigint') return shown.toString();
  if (typeof shown !== 'object' || shown === null || ArrayBuffer.isView(shown)) return value;
  if (Array.isArray(shown)) return copyItems(shown, path) ?? value;
  const copy = copyFields(shown as Fields, path);
  if (!copy) return value;
  // JSON.stringify calls only one toJSON for each value, so it would ignore this second one.
  if (typeof copy.toJSON === 'function') delete copy.toJSON;
  if (Object.hasOwn(copy, 'constructor')) return copy;
  // A serializer finds the class by `constructor`. The copy does not get the class's prototype,
  // whose getters may need fields that toJSON left out.
  return Object.defineProperty(copy, 'constructor', { value: value.constructor });
}

/** Gives a converted copy, or nothing if no item holds a bigint. */
function copyItems(items: unknown[], path: Path): unknown[] | undefined {
  let copy: unknown[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item !== 'object' && typeof item !== 'bigint') continue;
    const converted = convert(item, index, path);
    if (converted !== item) (copy ??= [...items])[index] = converted;
  }
  return copy;
}

/** Gives a converted copy, or nothing if no field holds a bigint. */
function copyFields(fields: Fields, path: Path): Fields | undefined {
  let copy: Fields | undefined;
  // Unlike Object.keys, this loop makes no list of the keys, so it is faster.
  for (const key in fields) {
    if (!Object.prototype.hasOwnProperty.call(fields, key)) continue;
    const field = fields[key];
    if (typeof field === 'bigint') (copy ??= { ...fields })[key] = field.toString();
    else if (typeof field === 'object') {
      const converted = convert(field, key, path);
      if (converted !== field) (copy ??= { ...fields })[key] = converted;
    }
  }
  return copy;
}
