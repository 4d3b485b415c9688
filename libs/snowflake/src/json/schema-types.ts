/** Works out whether a JSON Schema expects a string or a number where a reply has a bigint. */
import { invalidArgument } from '../id/error.js';

export type Fields = Record<string, unknown>;
// oxlint-disable-next-line typescript/no-explicit-any -- any keyword, with any value
export type Schema = Record<string, any>;

const NUMBER_RULES = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];
const STRING_RULES = ['pattern', 'format', 'minLength', 'maxLength', 'enum', 'const'];

export class SchemaTypes {
  /** Whether the schema has `anyOf`, `oneOf` or `if`, so that a value's type can decide a branch. */
  branches = false;
  /** For each part of the schema that has a `$ref`, the schema that it refers to. */
  private readonly targets = new Map<Schema, Schema | undefined>();

  constructor(schema: Schema, shared: Record<string, Schema>) {
    const named = new Map<string, Schema>();
    for (const root of [...Object.values(shared), schema]) {
      walk(root, root, (part, { $id = '' }) => {
        if (typeof part.$id === 'string') named.set(part.$id, part).set($id + part.$id, part);
      });
    }
    const link = (part: Schema, root: Schema): void => {
      if (part.anyOf || part.oneOf || part.if) this.branches = true;
      if (typeof part.$ref !== 'string' || this.targets.has(part)) return;
      const [id, fragment = ''] = part.$ref.split('#');
      const base = id ? (named.get(id) ?? named.get(`${id}#`)) : root;
      if (!base) return;
      // A fragment is either the name of an anchor, or a path such as `/definitions/row`.
      const target = /^[^/]/.test(fragment)
        ? named.get(`${base.$id ?? ''}#${fragment}`)
        : fragment.split('/').slice(1).reduce(follow, base);
      this.targets.set(part, target);
      walk(target, base, link);
    };
    walk(schema, schema, link);
  }

  /** The schemas that may apply to a field or item of `owner`. */
  of(schemas: unknown[], owner: Fields): (key: string) => unknown[] {
    const parts = this.expand(schemas, owner);
    return (key) => parts.flatMap((part) => childrenOf(part, owner, key));
  }

  /**
   * The value that the serializer gets in place of a bigint. It is a number only if the schema asks
   * for one. That number may be rounded, but it selects the right branch, and is repaired
   * afterwards.
   */
  standIn(schemas: unknown[], value: bigint, key: string): string | number {
    const wanted = new Set(schemas.map((schema) => wantedType(this.expand([schema], value))));
    if (!wanted.has('number')) return String(value);
    if (!wanted.has('string')) return Number(value);
    throw invalidArgument(
      `The response schema has "${key}" as a string in one branch and a number in another, so a bigint fits both. Declare it as a string in each.`,
    );
  }

  /** Lists the schemas, with every reference and branch in them that may apply to the value. */
  private expand(schemas: unknown[], value: unknown): Schema[] {
    const parts = new Set(schemas.filter(isObject) as Schema[]);
    const possible = (branch: Schema): boolean => !this.rulesOut(branch, value);
    for (const part of parts) {
      const next = [this.targets.get(part), ...(part.allOf ?? [])];
      next.push(...[...(part.anyOf ?? []), ...(part.oneOf ?? [])].filter(possible));
      if (!possible(part.if)) next.push(part.else);
      else if (part.if) next.push(part.if, part.then, !testsOnlyTags(part.if) && part.else);
      for (const schema of next.filter(isObject)) parts.add(schema);
    }
    return [...parts];
  }

  /**
   * Whether the value cannot match the branch, because it lacks a required field or has another
   * tag. A tag is a field with fixed values, such as `kind: 'card'`. In doubt, the answer is no.
   */
  private rulesOut(branch: Schema | undefined, value: unknown): boolean {
    if (!isObject(branch) || !isObject(value) || Array.isArray(value)) return false;
    const { required = [], properties = {}, allOf = [] } = branch as Schema;
    return (
      required.some((key: string) => value[key] === undefined) ||
      Object.keys(properties).some(
        (key) => isTag(value[key]) && valuesOf(properties[key])?.includes(value[key]) === false,
      ) ||
      [this.targets.get(branch), ...allOf].some((part) => this.rulesOut(part, value))
    );
  }
}

function walk(part: unknown, root: Schema, visit: (part: Schema, root: Schema) => void): void {
  // A Standard Schema, such as Zod's, has its own serializer and is no JSON Schema.
  if (!isObject(part) || '~standard' in part) return;
  const base = typeof part.$id === 'string' && !part.$id.startsWith('#') ? part : root;
  visit(part, base);
  for (const child of Object.values(part)) walk(child, base, visit);
}

function follow(schema: Schema | undefined, step: string): Schema | undefined {
  const key = step.replaceAll('~1', '/').replaceAll('~0', '~');
  return schema?.[key] ?? schema?.[decodeURIComponent(key)];
}

function childrenOf(schema: Schema, owner: Fields, key: string): unknown[] {
  const { items, additionalItems, contains, properties, patternProperties = {} } = schema;
  if (Array.isArray(owner)) {
    return [Array.isArray(items) ? (items[Number(key)] ?? additionalItems) : items, contains];
  }
  const patterns = Object.keys(patternProperties).filter((pattern) => RegExp(pattern).test(key));
  const declared = [properties?.[key], ...patterns.map((pattern) => patternProperties[pattern])];
  return declared.some(Boolean) ? declared : [schema.additionalProperties];
}

/**
 * The type that a bigint needs in order to match, or undefined if either will do. A string with
 * rules, such as a format, may reject an ID, so a number is preferred to it.
 */
function wantedType(parts: Schema[]): 'string' | 'number' | undefined {
  const strings = parts.filter((part) => typesOf(part).includes('string'));
  const takesNumber = parts.flatMap(typesOf).some((type) => /integer|number/.test(type));
  if (!takesNumber) return strings.length > 0 ? 'string' : undefined;
  return strings.some((part) => !STRING_RULES.some((rule) => rule in part)) ? undefined : 'number';
}

function typesOf(schema: Schema): string[] {
  if (schema.type) return [schema.type].flat();
  if (NUMBER_RULES.some((rule) => rule in schema)) return ['number'];
  return valuesOf(schema)?.map((value) => typeof value) ?? [];
}

/** Whether `rulesOut` alone decides this `if`. When it does not, either `then` or `else` may apply. */
function testsOnlyTags(condition: Schema): boolean {
  return (
    Object.keys(condition).every((rule) => ['type', 'required', 'properties'].includes(rule)) &&
    Object.values<Schema>(condition.properties ?? {}).every((tag) => valuesOf(tag)?.every(isWord))
  );
}

function valuesOf(schema: Schema): unknown[] | undefined {
  return schema.const === undefined ? schema.enum : [schema.const];
}

/** True for a boolean, or text that is not a number. A bigint can never match such a tag. */
function isWord(value: unknown): boolean {
  return typeof value === 'boolean' || (typeof value === 'string' && !/^-?\d+$/.test(value));
}

function isTag(value: unknown): boolean {
  return ['string', 'number', 'boolean'].includes(typeof value);
}

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}
