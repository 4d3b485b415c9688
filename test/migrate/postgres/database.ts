import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { layouts } from 'nestjs-snowflake-id/core';
import { planMigration } from '../../../libs/snowflake/src/migrate/postgres/plan.js';
import type { Request, Step } from '../../../libs/snowflake/src/migrate/request.js';
import { openSession } from '../../next-id/database.js';
import { postgresTool, query } from '../../support/postgres.js';
import { locate } from '../../support/programs.js';

export async function plan(url: string, step: Step, tables: string[], more: Partial<Request> = {}) {
  const client = await openSession(url);
  try {
    const ask = async (sql: string, values?: unknown[]) => (await client.query(sql, values)).rows;
    return await planMigration(ask, { step, tables, layout: layouts.twitter, ...more });
  } finally {
    await client.end();
  }
}

export async function migrate(...args: Parameters<typeof plan>) {
  const { sql } = await plan(...args);
  await query(args[0], sql);
  return sql;
}

export const POSTGRES_BIN = () => dirname(locate('postgresql'));

/** Not every build of Postgres has this extension, so its tests are skipped even in CI. */
export function hasPlpgsqlCheck() {
  const { stdout } = spawnSync('pg_config', ['--sharedir'], { encoding: 'utf8' });
  return existsSync(join(stdout?.trim() ?? '', 'extension/plpgsql_check.control'));
}

export async function psql(url: string, script: string, env = {}) {
  const child = spawn(join(POSTGRES_BIN(), 'psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', url], {
    env: { ...process.env, ...env },
  });
  child.stdin.end(script);
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  if (code !== 0) throw new Error(stderr);
  return stderr;
}

/** What pg_dump prints, less the lines that differ from run to run. */
export async function dump(url: string, ...flags: string[]) {
  const { stdout } = await postgresTool('pg_dump', ['-N', 'snowflake_id', ...flags, url]);
  return stdout
    .replace(/^\\(un)?restrict .*\n/gm, '')
    .replace(/^ALTER [^]*?;\n/gm, (statement) =>
      /\(pg_attver=\d+\)/.test(statement) ? '' : statement,
    );
}

export const schemaOf = (url: string) => dump(url, '--schema-only');

export async function valuesOf(url: string, sql: string) {
  return (await query(url, sql)).map((row) => Object.values(row)[0]);
}

export const asRole = (url: string, role: string) => url.replace('postgres@', `${role}@`);
