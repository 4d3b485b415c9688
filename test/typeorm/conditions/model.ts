import fc from 'fast-check';
import * as orm from 'typeorm';
import { BIG } from '../queries/case.js';

/** Consecutive IDs, which are all one double, and a few small ones as in a table that was moved. */
export const IDS = [1n, 2n, ...Array.from({ length: 22 }, (_, step) => BigInt(BIG) + BigInt(step))];

/** SQL's three values of truth. */
export type Truth = boolean | null;
export const not = (truth: Truth) => (truth === null ? null : !truth);
export const any = (truths: Truth[]) =>
  truths.includes(true) ? true : truths.includes(null) ? null : false;
export const all = (truths: Truth[]) => not(any(truths.map(not)));

/** A condition on one column. */
export interface Condition {
  /** A new value for `where` each time, because TypeORM changes operators in place. */
  build(): unknown;
  holds(id: bigint | null): Truth;
  [fc.toStringMethod](): string;
}

function condition(
  name: string,
  parts: unknown[],
  build: () => unknown,
  holds: Condition['holds'],
) {
  const describe = () => `${name}(${parts.map((part) => fc.stringify(part)).join(', ')})`;
  return { build, holds, [fc.toStringMethod]: describe } as Condition;
}

const COMPARISONS = {
  Equal: (a: bigint, b: bigint) => a === b,
  Not: (a: bigint, b: bigint) => a !== b,
  LessThan: (a: bigint, b: bigint) => a < b,
  LessThanOrEqual: (a: bigint, b: bigint) => a <= b,
  MoreThan: (a: bigint, b: bigint) => a > b,
  MoreThanOrEqual: (a: bigint, b: bigint) => a >= b,
};

function compare(name: keyof typeof COMPARISONS, id: bigint | null, value: any): Truth {
  const isId = value != null && typeof value !== 'boolean';
  return id !== null && isId ? COMPARISONS[name](id, BigInt(value)) : null;
}

/** An ID in any form that a query takes. */
export const anId = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...IDS).map(String) },
  { weight: 4, arbitrary: fc.constantFrom(...IDS) },
  fc.constantFrom<unknown>(0, 1, 3, '002', ` ${IDS[5]} `, `+${IDS[6]}`, 2n ** 63n - 1n),
);

/** Postgres refuses a boolean, so only MySQL gets `strays` of that kind. */
export function conditions(strays: unknown[]) {
  const value = fc.oneof({ weight: 4, arbitrary: anId }, fc.constantFrom(...strays));
  const names = fc.constantFrom(...(Object.keys(COMPARISONS) as (keyof typeof COMPARISONS)[]));

  const comparison = fc.tuple(names, anId).map(([name, it]) =>
    condition(
      name,
      [it],
      () => orm[name](it),
      (id) => compare(name, id, it),
    ),
  );
  const list = fc.array(value, { maxLength: 8 }).map((values) =>
    condition(
      'In',
      values,
      () => orm.In(values),
      (id) => any(values.map((it) => compare('Equal', id, it))),
    ),
  );
  const range = fc.tuple(value, value).map(([from, to]) =>
    condition(
      'Between',
      [from, to],
      () => orm.Between(from, to),
      (id) => all([compare('MoreThanOrEqual', id, from), compare('LessThanOrEqual', id, to)]),
    ),
  );
  const raw = fc.array(fc.option(anId), { minLength: 1, maxLength: 4 }).map((values) => {
    const build = () => {
      const name = `raw_${rawCount++}`;
      return orm.Raw((column) => `${column} IN (:...${name})`, { [name]: values });
    };
    return condition('Raw', values, build, (id) =>
      any(values.map((it) => compare('Equal', id, it))),
    );
  });
  const isNull = fc.constant(condition('IsNull', [], orm.IsNull, (id) => id === null));
  const bare = anId.map((it) =>
    condition(
      '',
      [it],
      () => it,
      (id) => compare('Equal', id, it),
    ),
  );

  const { operator } = fc.letrec<{ operator: Condition }>((tie) => {
    const negated = tie('operator').map((inner) =>
      condition(
        'Not',
        [inner],
        () => orm.Not(inner.build()),
        (id) => not(inner.holds(id)),
      ),
    );
    const joined = (name: 'And' | 'Or', combine: typeof all) =>
      fc.array(tie('operator'), { minLength: 1, maxLength: 3 }).map((parts) =>
        condition(
          name,
          parts,
          () => orm[name](...parts.map((part): any => part.build())),
          (id) => combine(parts.map((part) => part.holds(id))),
        ),
      );
    const leaf = fc.oneof(list, list, comparison, range, raw, isNull);
    const nested = [negated, joined('And', all), joined('Or', any)];
    return { operator: fc.oneof({ maxDepth: 3 }, { weight: 3, arbitrary: leaf }, ...nested) };
  });
  return fc.oneof({ weight: 6, arbitrary: operator }, bare);
}

let rawCount = 0;
