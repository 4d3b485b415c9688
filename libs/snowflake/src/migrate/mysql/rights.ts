// The rights without which a script would drop something that it cannot make again.
import type { Query } from '../request.js';
import type { Trigger } from './triggers.js';

const SERVER = `
SELECT version() LIKE '%MariaDB%' AS isMariadb, @@log_bin AND NOT @@log_bin_trust_function_creators AS needsSuper`;

/** Give `triggers` if the script updates rows. */
export async function missingRights(query: Query, triggers?: Trigger[]): Promise<string[]> {
  const [{ isMariadb, needsSuper }] = await query<Record<string, string>>(SERVER);
  const grants = (await query<object>('SHOW GRANTS')).flatMap(Object.values).join('\n');
  const has = (rights: string, scope = ''): boolean =>
    new RegExp(`^GRANT .*\\b(ALL PRIVILEGES|${rights})\\b.* ON ${scope}`, 'm').test(grants);
  const hasGlobal = (rights: string): boolean => has(rights, '\\*\\.\\*');

  const reasons = [];
  if (!Number(isMariadb) && !has('REFERENCES')) {
    reasons.push('This user needs the right REFERENCES, to add foreign keys again.');
  }
  if (triggers && !has('TRIGGER')) {
    reasons.push('This user needs the right TRIGGER, to see the triggers that would fire.');
  }
  for (const { name, definer, isOurs } of triggers ?? []) {
    const failure = `This user could not make the trigger ${name} again`;
    if (!Number(isOurs) && !hasGlobal('SUPER|SET USER|SET_USER_ID|SET_ANY_DEFINER')) {
      reasons.push(`${failure}, as its definer is ${definer}. Connect as that user.`);
    } else if (Number(needsSuper) && !hasGlobal('SUPER')) {
      reasons.push(`${failure}. Turn log_bin_trust_function_creators on, or connect with SUPER.`);
    }
  }
  return reasons;
}
