import type { InsertResult, ObjectLiteral } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import {
  assignIds,
  type Cell,
  emptyCells,
  forgetIds,
  markStored,
  unassignIds,
  unstoredAmong,
} from '../assign-ids.js';
import { countedId } from '../counted-rows.js';
import { tieBreakersOf } from '../hand-out-rows.js';
import { idsOf, setIds, type SnowflakeEntity, snowflakeEntities } from '../id-columns.js';
import type { Insertion } from '../insertion.js';
import { replyWasLost } from '../lost-reply.js';
import { matchRows } from '../match-rows.js';
import { copyOf, ownEmbedded, startClaims } from '../own-rows.js';
import { conflictOf } from './conflict.js';
import { readBack, type Updator } from './read-back.js';
import { adaptStatement, type Builder, checkSelectSuppliesIds } from './statement.js';

type Execute = (this: Builder) => Promise<InsertResult>;
type Update = (this: Updator, result: InsertResult, entities: ObjectLiteral[]) => Promise<void>;

/** The running inserts. The key is the expression map, which both wrappers in this file can see. */
const insertions = new Map<QueryExpressionMap, Insertion>();

/** Every insert ends here: `insert()`, `upsert()`, the query builder, and `save()` too. */
export function aroundInsert(execute: Execute): Execute {
  return function () {
    const alias = this.expressionMap.mainAlias;
    const table = alias?.hasMetadata ? snowflakeEntities.get(alias.metadata) : undefined;
    return table?.generated.length ? insertWithIds(this, table, execute) : execute.call(this);
  };
}

async function insertWithIds(
  builder: Builder,
  table: SnowflakeEntity,
  execute: Execute,
): Promise<InsertResult> {
  const query = builder.expressionMap;
  if (query.insertFromSelect) {
    checkSelectSuppliesIds(query, table);
    return execute.call(builder);
  }
  const { claim, release } = startClaims();
  const take = query.updateEntity ? claim : copyOf;
  try {
    const entities = builder.getValueSets().map((row) => ownEmbedded(table, take(row), take));
    return await insertRows(builder, table, entities, execute);
  } finally {
    release();
  }
}

async function insertRows(
  builder: Builder,
  table: SnowflakeEntity,
  entities: ObjectLiteral[],
  execute: Execute,
): Promise<InsertResult> {
  const query = builder.expressionMap;
  const conflict = conflictOf(query, entities.length);
  const cells: Cell[] = [];
  for (const entity of entities) emptyCells(table, entity, cells);
  const uncertain = conflict !== undefined || entities.some((entity) => hasSqlId(table, entity));
  const assigned =
    cells.length > 0 ? await assignIds(table.dataSource, cells, builder.queryRunner) : [];
  const tieBreakers = conflict && entities.length > 1 ? tieBreakersOf(table, entities) : [];
  const insertion = { table, entities, assigned, conflict, uncertain, tieBreakers };

  const restore = adaptStatement(builder, insertion);
  insertions.set(query, insertion);
  try {
    const result = await execute.call(builder);
    // With `reload: false`, TypeORM skips `aroundEntityUpdate`, which would have marked them.
    if (!query.updateEntity) markStored(table, entities);
    listIds(result, insertion);
    return result;
  } catch (error) {
    if (replyWasLost(error, table.dataSource)) markStored(table, entities);
    unassignIds(unstoredAmong(assigned));
    throw error;
  } finally {
    forgetIds(assigned);
    insertions.delete(query);
    restore();
  }
}

function hasSqlId({ generated }: SnowflakeEntity, entity: ObjectLiteral): boolean {
  return generated.some(({ column }) => typeof column.getEntityValue(entity) === 'function');
}

function listIds(result: InsertResult, { table, entities, assigned }: Insertion): void {
  // With `reload: false`, TypeORM lists no identifiers. save() needs them to link the new rows.
  if (result.identifiers.length === 0) {
    result.identifiers = entities.map((entity) => table.metadata.getEntityIdMap(entity)!);
  }
  if (assigned.length === 0) return;
  result.generatedMaps.forEach((map, index) => setIds(table, map, idsOf(table, entities[index])));
}

/**
 * Runs after the statement and before the listeners. Here TypeORM copies the nth returned row into
 * the nth entity, which goes wrong once a row is skipped. So this first works out which row belongs
 * to which entity.
 */
export function aroundEntityUpdate(update: Update): Update {
  return function (result, entities) {
    const insertion = insertions.get(this.expressionMap) ?? countedInsertion(this, entities);
    if (!insertion) return update.call(this, result, entities);
    const { table, uncertain } = insertion;
    markStored(table, entities);
    if (!table.canReturn) return readBack(this, insertion, result);
    return uncertain
      ? updateMatched(this, insertion, result, update)
      : update.call(this, result, entities);
  };
}

/** On MySQL, an insert whose ID the database counts needs reading back too, though it took none. */
function countedInsertion(
  { expressionMap }: Updator,
  entities: ObjectLiteral[],
): Insertion | undefined {
  const table = snowflakeEntities.get(expressionMap.mainAlias!.metadata);
  if (!table || table.canReturn || !countedId(table)) return undefined;
  return { table, entities, assigned: [], conflict: undefined, uncertain: false, tieBreakers: [] };
}

async function updateMatched(
  updator: Updator,
  insertion: Insertion,
  result: InsertResult,
  update: Update,
): Promise<void> {
  const { table, entities } = insertion;
  const rows = result.raw as ObjectLiteral[];
  const matches = await matchRows(insertion, rows, updator.queryRunner);
  result.raw = matches.map((match) => match.returned);
  await update.call(updator, result, entities);
  result.raw = rows;
  entities.forEach((entity, index) => {
    setIds(table, entity, matches[index].ids);
    setIds(table, result.generatedMaps[index], matches[index].ids);
    result.identifiers[index] = table.metadata.getEntityIdMap(entity)!;
  });
}
