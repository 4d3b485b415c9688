// Conditions as people write them by hand, each with a model of the rows that it matches.
import fc from 'fast-check';
import { all, any, IDS, not, type Truth } from '../conditions/model.js';

/** `card` is a text column. Its values are as close together as the IDs. */
export const ROWS = IDS.map((id, n) => ({
  n,
  id,
  ownerId: n % 7 === 6 ? null : IDS[(n * 5) % IDS.length],
  card: (n % 6 === 5 ? '00' : '') + IDS[(n * 7) % IDS.length],
}));
export type Row = (typeof ROWS)[number];
export type Name = 'id' | 'ownerId' | 'card' | 'n';

/** How one kind of statement spells columns and parameters. */
export interface Pen {
  column(name: Name): string;
  /** A parameter that is compared with an ID. */
  id(value: unknown): string;
  ids(values: unknown[]): string;
  text(value: unknown): string;
}

export interface Spelling {
  write(pen: Pen): string;
  holds(row: Row): Truth;
}

const OPERATORS = {
  '=': (a: bigint, b: bigint) => a === b,
  '<>': (a: bigint, b: bigint) => a !== b,
  '>': (a: bigint, b: bigint) => a > b,
  '<=': (a: bigint, b: bigint) => a <= b,
};
type Operator = keyof typeof OPERATORS;

const compare = (a: any, operator: Operator, b: any): Truth =>
  a === null || b === null ? null : OPERATORS[operator](BigInt(a), BigInt(b));
const among = (id: unknown, values: unknown[]) => any(values.map((it) => compare(id, '=', it)));

const id = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom(...IDS).map(String) },
  { weight: 2, arbitrary: fc.constantFrom(...IDS) },
  fc.constantFrom(...IDS).map((it) => ` ${it}`),
);
const card = fc.constantFrom(...ROWS.map((row) => row.card));
const inputs = fc.record({
  name: fc.constantFrom<'id' | 'ownerId'>('id', 'ownerId'),
  op: fc.constantFrom(...(Object.keys(OPERATORS) as Operator[])),
  a: id,
  b: id,
  end: fc.option(id, { freq: 3 }),
  list: fc.array(fc.option(id, { freq: 4 }), { minLength: 1, maxLength: 5 }),
  card,
  space: fc.constantFrom(' ', '\n  ', ' /* id = :none */ '),
});
type Input = typeof inputs extends fc.Arbitrary<infer It> ? It : never;
type Form = (input: Input) => [write: Spelling['write'], holds: Spelling['holds']];

/** A query builder finds these columns by itself. */
// prettier-ignore
const PLAIN: Form[] = [
  ({ name, op, a, space }) => [(p) => `${p.column(name)} ${op}${space}${p.id(a)}`, (row) => compare(row[name], op, a)],
  ({ name, op, a }) => [(p) => `${p.id(a)} ${op} ${p.column(name)}`, (row) => compare(a, op, row[name])],
  ({ name, list }) => [(p) => `${p.column(name)} IN (${p.ids(list)})`, (row) => among(row[name], list)],
  ({ name, list }) => [(p) => `${p.column(name)} not in (0, ${p.ids(list)})`, (row) => not(among(row[name], list))],
  ({ name, a, b }) => [(p) => `${p.column(name)} IN (${p.id(a)}, NULL, 2, ${p.id(b)})`, (row) => among(row[name], [a, null, 2, b])],
  ({ name, a }) => [(p) => `${p.column(name)} IN ('${IDS[9]}', ${p.id(String(a))})`, (row) => among(row[name], [IDS[9], a])],
  ({ name, a, end }) => [
    (p) => `${p.column(name)} NOT BETWEEN ${p.id(a)} AND ${p.id(end)}`,
    (row) => not(all([compare(a, '<=', row[name]), compare(row[name], '<=', end)])),
  ],
  // These name no ID column, and must stay as exact as text is.
  ({ card }) => [(p) => `${p.column('card')} = ${p.text(card)}`, (row) => row.card === card],
  ({ card }) => [(p) => `${p.column('card')} IN (${p.text(card)}, NULL)`, (row) => row.card === card || null],
  () => [(p) => `${p.column('card')} <> 'select id = :none -- '`, () => true],
  () => [() => 'NOT EXISTS (SELECT 1 FROM (SELECT 1 AS id) one WHERE id = 2)', () => true],
];

/** For these, the server must be asked. */
// prettier-ignore
const OTHERS: Form[] = [
  ({ name, op, a }) => [(p) => `${p.column(name)} + 0 ${op} ${p.id(a)}`, (row) => compare(row[name], op, a)],
  ({ op, a }) => [(p) => `(0, ${p.column('id')}) ${op} (0, ${p.id(a)})`, (row) => compare(row.id, op, a)],
  ({ a, b }) => [(p) => `(1, ${p.column('id')}) IN ((1, ${p.id(a)}), (1, ${p.id(b)}))`, (row) => among(row.id, [a, b])],
  ({ name, a }) => [(p) => `CASE ${p.column(name)} WHEN 0 THEN 0 WHEN ${p.id(a)} THEN 1 ELSE 0 END = 1`, (row) => compare(row[name], '=', a) === true],
  ({ name, a }) => [(p) => `${p.column(name)} = COALESCE(${p.id(a)}, ${p.column('id')})`, (row) => compare(row[name], '=', a)],
  ({ a }) => [(p) => `${p.id(a)} IN (${p.column('id')}, ${p.column('ownerId')})`, (row) => among(a, [row.id, row.ownerId])],
  ({ a, b }) => [(p) => `${p.column('id')} + 0 BETWEEN ${p.id(a)} AND ${p.id(b)}`, (row) => all([compare(a, '<=', row.id), compare(row.id, '<=', b)])],
  ({ list }) => [(p) => `${p.column('n')} IN (SELECT n FROM twin WHERE owner_id IN (${p.ids(list)}))`, (row) => among(row.ownerId, list) === true],
  ({ op, a }) => [(p) => `${p.column('n')} IN (SELECT t.n FROM twin t GROUP BY t.n HAVING max(t.id) ${op} ${p.id(a)})`, (row) => compare(row.id, op, a)],
];

/** MySQL calls each of these parameters an integer, though it is compared with a text. */
// prettier-ignore
const MYSQL_TEXTS: Form[] = [
  ...['COALESCE(#, 0)', 'IFNULL(#, 0)', 'IF(1, #, 0)', 'COALESCE(NULL, (#), 0)', 'CASE WHEN 1 THEN # ELSE 0 END', '(SELECT # UNION SELECT 0 LIMIT 1)'].map(
    (sql): Form => ({ card }) => [(p) => `${p.column('card')} = ${sql.replace('#', () => p.text(card))}`, (row) => row.card === card],
  ),
  ({ card }) => [(p) => `${p.text(card)} IN (${p.column('n')} - 99, ${p.column('card')})`, (row) => row.card === card],
  ({ card }) => [(p) => `CASE ${p.column('card')} WHEN 0 THEN 0 WHEN ${p.text(card)} THEN 1 ELSE 0 END = 1`, (row) => row.card === card],
];

// prettier-ignore
const POSTGRES_ONLY: Form[] = [
  ({ name, list }) => [(p) => `${p.column(name)} = ANY(${p.id(list)})`, (row) => among(row[name], list)],
];

function spellingsOf(forms: Form[]) {
  return fc.tuple(fc.constantFrom(...forms), inputs).map(([form, input]): Spelling => {
    const [write, holds] = form(input);
    return { write, holds };
  });
}

/** One to three conditions, joined by AND or by OR. */
export function spellings(dialect: string, { onlyPlain = false, onlyTexts = false } = {}) {
  const own = dialect === 'postgres' ? POSTGRES_ONLY : MYSQL_TEXTS;
  const part = fc.oneof(
    { weight: onlyTexts ? 0 : 3, arbitrary: spellingsOf(PLAIN) },
    { weight: onlyTexts || onlyPlain ? 0 : 3, arbitrary: spellingsOf(OTHERS) },
    { weight: 1, arbitrary: spellingsOf(own) },
  );
  const parts = fc.array(part, { minLength: 1, maxLength: 3 });
  return fc.tuple(parts, fc.constantFrom('AND', 'OR')).map(([list, joint]) => ({
    write: (pen: Pen) => list.map((it) => it.write(pen)).join(` ${joint} `),
    holds: (row: Row) => (joint === 'AND' ? all : any)(list.map((it) => it.holds(row))),
  }));
}
