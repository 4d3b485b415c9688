// The rights without which a script would drop something that it cannot make again.
import type { Query } from '../request.js';
import type { Trigger } from './triggers.js';

const GRANT = /^GRANT (.+?) ON (?:\*|`(.+)`)\.\* TO /;
const ALWAYS_NEEDED = ['SELECT', 'INSERT', 'CREATE', 'ALTER', 'DROP', 'LOCK TABLES'];
const TO_NAME_A_DEFINER = ['SUPER', 'SET USER', 'SET_USER_ID', 'SET_ANY_DEFINER'];

export async function missingRights(query: Query, ...more: string[]): Promise<string[]> {
  const [{ version }] = await query<{ version: string }>('SELECT version() AS version');
  const needed = [
    ...ALWAYS_NEEDED,
    ...(version.includes('MariaDB') ? [] : ['REFERENCES']),
    ...more,
  ];
  const held = await heldRights(query);
  const missing = needed.filter((right) => !held.has(right) && !held.has('ALL PRIVILEGES'));
  return missing.length > 0 ? [`This user needs ${missing.join(', ')} on the whole database.`] : [];
}

export async function triggersOutOfReach(query: Query, triggers: Trigger[]): Promise<string[]> {
  const [{ needsSuper }] = await query<{ needsSuper: string }>(
    'SELECT @@log_bin AND NOT @@log_bin_trust_function_creators AS needsSuper',
  );
  const held = await heldRights(query);
  return triggers.flatMap(({ name, definer, isOurs }) => {
    const failure = `This user could not make the trigger ${name} again`;
    if (!Number(isOurs) && !TO_NAME_A_DEFINER.some((right) => held.has(right))) {
      return `${failure}, as its definer is ${definer}. Connect as that user.`;
    }
    if (!Number(needsSuper) || held.has('SUPER')) return [];
    return `${failure}. Turn log_bin_trust_function_creators on, or connect with SUPER.`;
  });
}

/** SHOW GRANTS counts the rights of active roles, which information_schema does not. */
async function heldRights(query: Query): Promise<Set<string>> {
  const held = [];
  for (const line of (await query<object>('SHOW GRANTS')).flatMap(Object.values)) {
    const [, rights, pattern] = GRANT.exec(line) ?? [];
    if (rights === undefined) continue;
    const [{ applies }] = await query<{ applies: string }>('SELECT database() LIKE ? AS applies', [
      pattern?.replaceAll('``', '`') ?? '%',
    ]);
    if (Number(applies)) held.push(...rights.split(/, ?/));
    if (rights === 'ALL PRIVILEGES' && pattern === undefined) held.push('SUPER');
  }
  return new Set(held);
}
