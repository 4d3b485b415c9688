// The rights that a script needs. Without them, the planner may not even see every table or trigger.
import { listOf } from '../request.js';
import type { Move } from './schema.js';

/** MySQL lists a partial revoke after the grant from which it takes rights away. */
const GRANT = /^(GRANT|REVOKE) (.+?) ON (?:\*|`(.+)`)\.\* (?:TO|FROM) /;
const ALWAYS_NEEDED = ['SELECT', 'INSERT', 'CREATE', 'ALTER', 'DROP', 'LOCK TABLES'];

export async function missingRights(move: Move, ...more: string[]): Promise<string[]> {
  const held = new Set<string>();
  // SHOW GRANTS counts the rights of active roles, which information_schema does not.
  for (const line of await listOf(move.query, 'SHOW GRANTS')) {
    const [, verb, rights, pattern = '%'] = GRANT.exec(line) ?? [];
    if (rights === undefined) continue;
    const database = pattern.replaceAll('``', '`');
    const [applies] = await listOf(move.query, 'SELECT database() LIKE ?', [database]);
    for (const right of Number(applies) ? rights.split(/, ?/) : []) {
      if (verb === 'GRANT') held.add(right);
      else held.delete(right);
    }
  }
  const needed = [...ALWAYS_NEEDED, ...(move.isMariaDb ? [] : ['REFERENCES']), ...more];
  const missing = needed.filter((right) => !held.has(right) && !held.has('ALL PRIVILEGES'));
  return missing.length > 0 ? [`This user needs ${missing.join(', ')} on the whole database.`] : [];
}
