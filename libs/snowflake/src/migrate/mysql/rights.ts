// The rights that a script needs. Without them, the planner may not even see every table or trigger.
import type { Query } from '../request.js';
import type { Move } from './schema.js';

/** MySQL lists a partial revoke after the grant from which it takes rights away. */
const GRANT = /^(GRANT|REVOKE) (.+?) ON (?:\*|`(.+)`)\.\* (?:TO|FROM) /;
const ALWAYS_NEEDED = ['SELECT', 'INSERT', 'CREATE', 'ALTER', 'DROP', 'LOCK TABLES'];

export async function missingRights(
  { query, isMariaDb }: Move,
  ...more: string[]
): Promise<string[]> {
  const needed = [...ALWAYS_NEEDED, ...(isMariaDb ? [] : ['REFERENCES']), ...more];
  const held = await heldRights(query);
  const missing = needed.filter((right) => !held.has(right) && !held.has('ALL PRIVILEGES'));
  return missing.length > 0 ? [`This user needs ${missing.join(', ')} on the whole database.`] : [];
}

/** SHOW GRANTS counts the rights of active roles, which information_schema does not. */
async function heldRights(query: Query): Promise<Set<string>> {
  const held = new Set<string>();
  for (const line of (await query<object>('SHOW GRANTS')).flatMap(Object.values)) {
    const [, verb, rights, pattern] = GRANT.exec(line) ?? [];
    if (rights === undefined) continue;
    const [{ applies }] = await query<{ applies: string }>('SELECT database() LIKE ? AS applies', [
      pattern?.replaceAll('``', '`') ?? '%',
    ]);
    for (const right of Number(applies) ? rights.split(/, ?/) : []) {
      if (verb === 'GRANT') held.add(right);
      else held.delete(right);
    }
  }
  return held;
}
