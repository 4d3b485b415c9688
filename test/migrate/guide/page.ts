// Reads docs/migrating.md, and runs its commands and its SQL as they are written there.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { MAIN, ROOT } from '../../cli/run.js';
import { mysqlClient, mysqlQuery } from '../../support/mysql.js';
import { query } from '../../support/postgres.js';
import { POSTGRES_BIN } from '../postgres/database.js';

const page = readFileSync(join(ROOT, 'docs/migrating.md'), 'utf8');

/** Not the copy under build/peers, which would find the old commander that a peer brings. */
const COMMAND = resolve(MAIN);

export const isPostgres = (url: string) => url.startsWith('postgres');

export const rowsOf = (url: string, sql: string): Promise<any[]> =>
  isPostgres(url) ? query(url, sql) : mysqlQuery(url, sql);

function section(heading: string) {
  const text = page.split(/^#+ /m).find((part) => part.startsWith(`${heading}\n`));
  if (!text) throw new Error(`The page has no heading "${heading}".`);
  return text;
}

/** The blocks in this language below a heading. */
export function blocksOf(heading: string, language: 'sh' | 'sql' | 'ts' | 'diff') {
  const blocks = section(heading).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'));
  return [...blocks].map(([, block]) => block);
}

/** The code in a sentence below a heading, by how it starts. */
export function codeOf(heading: string, start: string) {
  return new RegExp(`\`(${start}[^\`]*)\``).exec(section(heading))![1];
}

/** Leaves out the lines whose comment names the other server. */
export function forServer(url: string, block: string) {
  const other = isPostgres(url) ? 'MySQL' : 'Postgres';
  return block
    .replace(new RegExp(`^.* (#|--|//) ${other}\n`, 'gm'), '')
    .replace(/ (#|--|\/\/) (MySQL|Postgres)$/gm, '');
}

/** Runs one command line in a shell. */
export function shell(command: string, url: string, cwd?: string) {
  const { hostname, port } = new URL(url);
  const env = {
    ...process.env,
    DATABASE_URL: url,
    ...(isPostgres(url) && {
      PGHOST: hostname,
      PGPORT: port,
      PATH: [POSTGRES_BIN(), process.env.PATH].join(delimiter),
    }),
  };
  const script = command.replace('npx snowflake-id', '"$0" "$1"');
  const args = ['-eo', 'pipefail', '-c', script, process.execPath, COMMAND];
  return promisify(execFile)('bash', args, { cwd, env });
}

/** Runs the commands below a heading, and returns their warnings. `edit` may change them first. */
export async function follow(heading: string, url: string, edit = (block: string) => block) {
  const commands = forServer(url, edit(blocksOf(heading, 'sh')[0]));
  const cwd = mkdtempSync(join(tmpdir(), 'snowflake-migrate-'));
  let warnings = '';
  try {
    for (const command of commands.split('\n').filter(Boolean)) {
      // Each server has a client of its own, which needs the test server's address.
      const [, option, file] = /^mysql (\S+) shop < (\S+)$/.exec(command) ?? [];
      if (file) await mysqlClient(url, readFileSync(join(cwd, file), 'utf8'), option);
      else warnings += (await shell(command, url, cwd)).stderr;
    }
    return warnings;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** Applies a diff that has no line numbers. Each of its paragraphs must match one place. */
export function patched(source: string, diff: string) {
  for (const hunk of diff.trimEnd().split('\n\n')) {
    const [before, after] = ['+', '-'].map((skipped) =>
      hunk
        .split('\n')
        .filter((line) => !line.startsWith(skipped))
        .map((line) => `${line.slice(1)}\n`)
        .join(''),
    );
    if (before && source.split(before).length !== 2) throw new Error(`No one place for:\n${hunk}`);
    source = source.replace(before, () => after);
  }
  return source;
}
