// Reads an expression: what it compares, casts and calls, and where its value comes from.
import { KEY, type Place } from './flow.js';
import type { Names, Row, Scope } from './names.js';
import { isString, type Part, pathOf, splitAt } from './parse.js';
import type { Signature } from './schema.js';

const COMPARISONS = [
  '=',
  '<',
  '>',
  '<>',
  '!=',
  '<=',
  '>=',
  '@>',
  '<@',
  '&&',
  'in',
  'between',
  'is',
];
/** What follows these in brackets does not come out as their value. */
const OPAQUE = ['count', 'exists', 'over', 'filter', 'on'];
/** These have one of several values. */
const CHOICES = ['coalesce', 'nullif', 'greatest', 'least', 'in', 'array', 'array_append'];
const MAKES_TEXT = /^(concat|concat_ws|format|quote_literal|quote_nullable)$/;
const MAKES_JSON = /^(jsonb?_(build_object|build_array|agg)|(row_|array_)?to_jsonb?)$/;
const UUID = /^'[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}'$/;
const DIGITS_OF_AN_ID = 19;

export class Expressions {
  /** A key in an error's text does no harm. */
  isMessage = false;

  constructor(
    private readonly names: Names,
    /** Reads what stands in brackets. */
    private readonly query: (parts: Part[], scopes: Scope[]) => Row,
  ) {}

  /** The places that its value comes from. A condition has none. */
  read(parts: Part[], scopes: Scope[]): Place[] {
    const conditions = splitAt(['and', 'or'], parts);
    if (conditions.length > 1) {
      for (const condition of conditions) this.read(condition, scopes);
      return [];
    }
    const sides = splitAt(COMPARISONS, parts);
    if (sides.length === 1) return this.#value(parts, scopes);
    // Postgres prints a join of two varchar keys with casts, and it holds for the new IDs too.
    if (sides.every((side) => this.#isKeyAsText(side, scopes))) return [];
    const [left, ...right] = sides.map((side, at) =>
      this.#value(at > 0 && parts.includes('in') ? ['in', ...side] : side, scopes),
    );
    this.names.schema.flow.compare(left, right.flat());
    return [];
  }

  #isKeyAsText([value, ...cast]: Part[], scopes: Scope[]): boolean {
    const [name, ...more] = [value].flat();
    const isBare = more.length === 0 && cast.join('') === '::text';
    return isBare && this.names.resolve(name, scopes).includes(KEY);
  }

  #value(parts: Part[], scopes: Scope[]): Place[] {
    const operands: Place[][] = [];
    for (const [at, part] of parts.entries()) {
      const [before, after] = [parts[at - 1], parts[at + 1]];
      if (before === '::') operands.push(this.#cast(operands.pop() ?? [], parts.slice(at)));
      else if (part === '::' || (Array.isArray(part) && parts[at - 2] === '::')) continue;
      else if (Array.isArray(part)) operands.push(this.#brackets(before, part, scopes));
      else if (UUID.test(part)) operands.push([this.names.unfit(`it holds the UUID ${part}`)]);
      else operands.push(after === '=>' ? [] : this.names.resolve(part, scopes));
    }
    const found = operands.flat();
    if (parts.includes('||') && (parts.some(isString) || found.some((it) => it.isText))) {
      return this.#asText(found);
    }
    if (parts.slice(1, -1).includes('*')) this.names.flag(found, 'it multiplies a key');
    // A remainder is small whatever the ID, and a part of a JSON value is not that value.
    return ['%', '->', '->>'].some((sign) => parts.includes(sign)) ? [] : found;
  }

  #cast(value: Place[], type: Part[]): Place[] {
    const place = this.names.typed('a cast', type);
    if (!this.names.schema.isRekey) this.names.schema.flow.assign([place], value);
    else if (place.isText) return this.#asText(value);
    else
      this.names.schema.flow.assign(
        [place],
        value.filter((it) => !it.isText),
      );
    return [place];
  }

  /** Only `rekey` changes what a key looks like as text. */
  #asText(value: Place[]): Place[] {
    const { names } = this;
    if (names.schema.isRekey && !this.isMessage) names.flag(value, 'it uses a key as text');
    return [];
  }

  #brackets(before: Part | undefined, inside: Part[], scopes: Scope[]): Place[] {
    const path = pathOf(before);
    const name = path.at(-1) ?? '';
    const functions = this.names.schema.functionsAt(path);
    const parts = inside.map((part) => {
      if (part === ':=') return '=>';
      if (part === 'as' && name === 'cast') return '::';
      const isRow = MAKES_JSON.test(name) && this.names.rowsNamed(String(part), scopes).length > 0;
      return isRow ? `${String(part)}.*` : part;
    });
    // CAST takes all before AS, and :: only the last operand.
    if (name === 'cast') parts.unshift(parts.splice(0, parts.lastIndexOf('::')));
    const values = this.query(parts, scopes).map(({ places }) => places);
    if (functions.length === 0) return this.#builtIn(name, parts, values);
    return functions.flatMap((signature) => this.#call(signature, parts, values));
  }

  #builtIn(name: string, parts: Part[], values: Place[][]): Place[] {
    const { names } = this;
    const { code, isRekey } = names.schema;
    if (MAKES_TEXT.test(name)) return this.#asText(values.flat());
    if (MAKES_JSON.test(name)) {
      const numbers = values.flat().filter(({ isText }) => !isText);
      names.flag(numbers, 'it puts a key in JSON as a number');
      return [];
    }
    if (isTooNarrow(name, parts)) names.flag(values[0], `${name}() has too few digits for an ID`);
    for (const [at, value] of values.entries()) {
      if (!code.strictArguments.has(`${name}/${values.length}/${at + 1}`)) continue;
      names.flag(value, `${name}() takes no bigint`);
    }
    const type = code.fixedResults.get(name);
    if (type) return isRekey ? [names.schema.typed(names.source, `${name}()`, type)] : [];
    if (OPAQUE.includes(name)) return [];
    return values.length === 1 || CHOICES.includes(name) ? values.flat() : [];
  }

  #call({ parameters, named, results }: Signature, parts: Part[], values: Place[][]): Place[] {
    if (values.length > Math.max(parameters.length, 1)) return [];
    for (const [at, [name, sign]] of splitAt([','], parts).entries()) {
      const parameter = sign === '=>' ? named.get(pathOf(name)[0]) : parameters[at];
      if (parameter) this.names.schema.flow.assign([parameter], values[at] ?? []);
    }
    return results.size === 1 ? this.names.rowOf(results)[0].places : [];
  }
}

/** Such as `lpad(id::text, 8, '0')`, which cuts a longer number short. */
function isTooNarrow(name: string, parts: Part[]): boolean {
  const width = String(splitAt([','], parts)[1]?.[0]);
  if (name === 'to_char') return (width.match(/[09]/g) ?? []).length < DIGITS_OF_AN_ID;
  return (name === 'lpad' || name === 'rpad') && Number(width) < DIGITS_OF_AN_ID;
}
