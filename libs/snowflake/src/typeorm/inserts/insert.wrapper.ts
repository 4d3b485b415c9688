import type { InsertResult, ObjectLiteral } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { idsOf, mainTableOf, setIds, type SnowflakeEntity } from '../columns/id-columns.js';
import { checkColumnsHold } from '../statements/narrow-columns.js';
import {
  assignIds,
  emptyCells,
  forgetIds,
  markStored,
  unassignIds,
  unstoredAmong,
} from './assign-ids.js';
import { conflictOf } from './conflict.js';
import type { Cell, Insertion, Updator } from './rows/insertion.js';
import { replyWasLost } from './lost-reply.js';
import { copyOf, ownEmbedded, startBorrowing } from './own-objects.js';
import { tieBreakersOf } from './rows/hand-out.js';
import { matchReturnedRows, readRowsBack } from './rows/pipeline.js';
import { countedId } from './rows/reply.js';
import { adaptStatement, type Builder, checkSelectSuppliesIds } from './statement.js';

type Execute = (this: Builder) => Promise<InsertResult>;
type Update = (this: Updator, result: InsertResult, entities: ObjectLiteral[]) => Promise<void>;

/** The running inserts. The key is the expression map, which both wrappers in this file can see. */
const insertions = new Map<QueryExpressionMap, Insertion>();

/** Every insert ends here: `insert()`, `upsert()`, the query builder, and `save()` too. */
export function aroundInsert(execute: Execute): Execute {
  return function () {
    const table = mainTableOf(this.expressionMap);
    return table ? insertWithIds(this, table, execute) : execute.call(this);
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
  if (table.generated.length === 0) {
    await checkColumnsHold(table, builder.getValueSets(), builder.queryRunner);
    return execute.call(builder);
  }
  const { borrow, giveBack } = startBorrowing();
  const take = query.updateEntity ? borrow : copyOf;
  try {
    const entities = builder.getValueSets().map((row) => ownEmbedded(table, take(row), take));
    return await insertRows(builder, table, entities, execute);
  } finally {
    giveBack();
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
  const assigned = await assignIds(table.dataSource, cells, builder.queryRunner);
  const tieBreakers = conflict && entities.length > 1 ? tieBreakersOf(table, entities) : [];
  const insertion = { table, entities, assigned, conflict, uncertain, tieBreakers };

  const restore = adaptStatement(builder, insertion);
  insertions.set(query, insertion);
  try {
    await checkColumnsHold(table, entities, builder.queryRunner);
    const result = await execute.call(builder);
    // With `reload: false`, TypeORM skips `aroundEntityUpdate`, which marks the rows as stored.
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

/** Runs after the statement and before the listeners, and gives each entity its own row. */
export function aroundEntityUpdate(update: Update): Update {
  return function (result, entities) {
    const insertion = insertions.get(this.expressionMap) ?? countedInsertion(this, entities);
    if (!insertion) return update.call(this, result, entities);
    const { table, uncertain } = insertion;
    markStored(table, entities);
    if (!table.canReturn) return readRowsBack(this, insertion, result);
    const copyRows = (): Promise<void> => update.call(this, result, entities);
    return uncertain ? matchReturnedRows(this, insertion, result, copyRows) : copyRows();
  };
}

/** On MySQL, an AUTO_INCREMENT ID must be read back too, though the insert got no Snowflake ID. */
function countedInsertion(
  { expressionMap }: Updator,
  entities: ObjectLiteral[],
): Insertion | undefined {
  const table = mainTableOf(expressionMap);
  if (!table || table.canReturn || !countedId(table)) return undefined;
  return { table, entities, assigned: [], conflict: undefined, uncertain: false, tieBreakers: [] };
}
