import { byTable } from '../columns.js';
import { refuse } from '../refusals.js';
import { listOf } from '../request.js';
import { alter, paragraph } from './changes.js';
import { obstaclesTo } from './obstacles.js';
import { quote } from './quote.js';
import { missingRights } from './rights.js';
import { attributesOf, isPending, modify, retype } from './retype.js';
import type { Column, Move } from './schema.js';
import type { Work } from './script.js';

/** Lists the tables that have no transactions, such as MyISAM ones. They have no foreign keys. */
const WITHOUT_TRANSACTIONS = `
SELECT table_name FROM information_schema.tables WHERE table_schema = database()
  AND engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO')`;

export function isInteger({ baseType }: Column): boolean {
  return /^(tiny|small|medium|big)?int$/.test(baseType);
}

export function isNarrow({ baseType }: Column): boolean {
  return baseType !== 'bigint';
}

/** Makes the keys and their references `bigint`. There is no work if they all are. */
export async function widen(move: Move): Promise<Work | undefined> {
  const changed = move.moved.filter(isNarrow);
  if (changed.length === 0) return undefined;
  refuse([
    ...changed
      .filter((column) => !isInteger(column))
      .map(({ fullName, type }) => `${fullName} is ${type}, and only integers can be widened.`),
    ...(await obstaclesTo(move, changed)),
    ...(await missingRights(move)),
  ]);
  const changes = [...byTable(changed)].map(([table, columns]) => {
    const clauses = columns.map((column) => modify(column, attributesOf(move, column)));
    return alter(table, clauses, isPending(columns[0]));
  });

  // With GTIDs, a lock on such a table makes the server refuse the write to the script's journal.
  const unlocked = await listOf(move.query, WITHOUT_TRANSACTIONS);
  const late = changes.filter(({ table }) => unlocked.includes(table));
  const early = changes.filter((change) => !late.includes(change));
  const body = [paragraph('Widen the columns.', early)];
  const work = retype(move, { columns: changed, body, changes });
  if (late.length === 0) return work;
  const unlock = { title: 'The other tables need no lock.', groups: [['UNLOCK TABLES']] };
  return {
    ...work,
    locks: work.locks.filter((lock) => !late.some(({ table }) => lock === `${quote(table)} WRITE`)),
    body: [...work.body, unlock, paragraph('Widen the tables that have no transactions.', late)],
  };
}
