import { expect, it } from '@jest/globals';
import { snowflakeColumn } from 'nestjs-snowflake-id/typeorm';
import { InsertQueryBuilder } from 'typeorm';
import { SubjectExecutor } from 'typeorm/persistence/SubjectExecutor.js';

const executor = SubjectExecutor.prototype as any;
const builder = InsertQueryBuilder.prototype as any;
const untouched = builder.execute;

// In this order: the wrappers are installed once for each process.
it.each([
  ['is gone', 'execute', undefined],
  ['uses other fields', 'executeInsertOperations', () => {}],
])('refuses the first column, and changes nothing, if a method %s', (_, name, replacement) => {
  const original = executor[name];
  executor[name] = replacement;
  try {
    expect(() => snowflakeColumn()).toThrow(`SubjectExecutor.${name} is not as expected`);
    expect(builder.execute).toBe(untouched);
  } finally {
    executor[name] = original;
  }
});

it('wraps TypeORM once', () => {
  snowflakeColumn();
  const wrapped = builder.execute;
  snowflakeColumn();
  expect(wrapped).not.toBe(untouched);
  expect(builder.execute).toBe(wrapped);
});
