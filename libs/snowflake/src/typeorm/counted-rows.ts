import type { ObjectLiteral } from 'typeorm';
import type { IdColumn, SnowflakeEntity } from './id-columns.js';
import { asType } from './id-value.js';

/** The ID column that has `strategy: 'increment'`, if there is one. */
export function countedId({ columns }: SnowflakeEntity): IdColumn | undefined {
  return columns.find(({ column }) => column.generationStrategy === 'increment');
}

/**
 * Works out the values of an ID column with AUTO_INCREMENT from MySQL's reply to an insert, and
 * gives them as RETURNING would. It is undefined for any other table or reply.
 *
 * TypeORM adds each entity's position to `insertId`. That overwrites supplied IDs, and a large
 * `insertId` is text, so the sum would only gain a digit.
 */
export function countedRows(
  table: SnowflakeEntity,
  entities: ObjectLiteral[],
  reply: unknown,
): ObjectLiteral[] | undefined {
  const id = countedId(table);
  const { insertId } = Object(reply) as { insertId?: number | string };
  if (!id || !insertId) return undefined;
  const { column, owner } = id;
  let next = asType('bigint', insertId, owner) as bigint;
  return entities.map((entity) => {
    const given = asType('bigint', column.getEntityValue(entity), owner);
    // With one row, `insertId` is its key even if an upsert has updated another row than was named.
    const value = entities.length > 1 && typeof given === 'bigint' && given !== 0n ? given : next;
    if (value >= next) next = value + 1n;
    return { [column.databaseName]: value };
  });
}
