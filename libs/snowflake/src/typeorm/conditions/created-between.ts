import { FindOperator, type ValueTransformer } from 'typeorm';
import { SnowflakeError } from '../../id/error.js';
import type { Layout } from '../../id/layout.js';
import { type Instant, toUnixMs } from '../../id/time.js';
import { specOf } from '../columns/id-transformer.js';
import { findIdSource } from '../start-up/find-generator.js';

/**
 * Finds the IDs made from `from` up to, but not including, `to`, as a range on the column's index.
 * Leave either out for an open end. `layout` defaults to that of the DataSource's generator.
 */
export function createdBetween<T = never>(
  from?: Instant | null,
  to?: Instant | null,
  layout?: Layout,
): FindOperator<T> {
  const [start, end] = [from, to].map((time) => (time == null ? undefined : toUnixMs(time)));
  let columnLayout: Layout | undefined;

  const operator = new FindOperator<T>('raw', [] as T, true, true, (column) => {
    const known = layout ?? columnLayout;
    if (!known) throw noLayout();
    const bounds = [
      start === undefined ? 'IS NOT NULL' : `>= ${known.minIdAt(start)}`,
      ...(end === undefined ? [] : [`< ${known.minIdAt(end)}`]),
    ];
    return `(${bounds.map((bound) => `${column} ${bound}`).join(' AND ')})`;
  });
  // TypeORM calls this with the column's transformer just before it asks for the SQL. That is how
  // the operator learns which DataSource, and so which layout, it is used on.
  operator.transformValue = (transformer: ValueTransformer | ValueTransformer[]) => {
    const dataSource = specOf(transformer)?.dataSource;
    columnLayout = layout ?? (dataSource && findIdSource(dataSource)?.layout);
  };
  return operator;
}

function noLayout(): SnowflakeError {
  return new SnowflakeError(
    'NO_GENERATOR',
    'createdBetween does not know the layout of these IDs: this is not a Snowflake column, or its ' +
      'DataSource has no generator. Pass the layout: createdBetween(from, to, layouts.twitter).',
  );
}
