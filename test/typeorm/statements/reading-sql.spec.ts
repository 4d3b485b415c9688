// How SQL is read before it is sent. hand-written.spec.ts shows on real servers why each rule matters.
import { describe, expect, it } from '@jest/globals';
import { probeOf } from '../../../libs/snowflake/src/typeorm/statements/probe.js';
import {
  codeOf,
  withoutSubqueries,
} from '../../../libs/snowflake/src/typeorm/statements/sql-text.js';

describe('a placeholder', () => {
  const comparedIn = (sql: string) => probeOf(sql).places.map(({ isCompared }) => isCompared);

  it.each([
    ...['where', 'ON', 'HAVING', 'AND', 'OR', 'NOT', 'WHEN', 'IN', 'ROW', 'FIELD'].map(
      (word) => `${word} (n, ?)`,
    ),
    ...['=', 'BETWEEN', 'DIV', 'MOD'].map((operator) => `id ${operator} ?`),
    '? = id',
    'id IN (abs(n), ?)',
    'id IN (`a(`, ?)',
    `card IN ('1808480519873105921') OR id IN (?)`,
  ])('is compared in %s', (sql) => {
    expect(comparedIn(sql)).toEqual([true]);
  });

  it.each([
    '?',
    'card = IF(n, ?, 0)',
    'card IN (SELECT 0, ?)',
    'card IN (0) LIMIT 1, ?',
    `WHERE id IN (?, '1808480519873105921')`,
  ])('is not compared in %s', (sql) => {
    expect(comparedIn(sql)).toEqual([false]);
  });

  it.each([
    ['card = COALESCE(?, 0)', 'card = ?'],
    ['card = IFNULL(?, 0)', 'card = ?'],
    ['? NOT IN (SELECT card)', '? = (SELECT card)'],
    ['? IN (n, card)', '? = COALESCE(n, card)'],
    ['CASE card WHEN ?', 'CASE card  WHEN card  THEN NULL WHEN ?'],
    ['CASE  WHEN n THEN 1 WHEN ?', 'CASE  WHEN n THEN 1 WHEN ?'],
  ])('in %s is shown to the server as %s', (sql, shown) => {
    expect(probeOf(sql).sql).toBe(shown);
  });
});

// prettier-ignore
it.each([
  ['MySQL', 'a "b\\"c" `d#` # e',
            'a \'      `d#`    '],
  ['MySQL', 'a /* b */ c /* d',
            'a         c     '],
  ['Postgres', 'a "b--" # \'c\\\' d',
               'a "b--" # \'    d'],
])('blanks the strings and comments of %s in %s', (dialect, sql, code) => {
  expect(codeOf(sql, dialect === 'MySQL')).toBe(code);
});

// prettier-ignore
it.each([
  ['a (SELECT (b), c) d (WITH e) f',
   'a (             ) d (      ) f'],
  ['(SELECT a) b (SELECT (c',
   '(SELECT a) b (         '],
])('blanks the subqueries in %s', (sql, outer) => {
  expect(withoutSubqueries(sql)).toBe(outer);
});
