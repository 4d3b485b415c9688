import { resolvePoolSettings, type SnowflakeOptions } from '../generator/options.js';
import { invalidOption } from '../id/error.js';
import { nextIdSetUp } from '../postgres/next-id.js';
import { sqlFunctions } from '../postgres/sql-functions.js';
import { MYSQL_TABLE_SQL } from '../stores/mysql/statements.js';
import { LEASE_TABLE_SQL } from '../stores/postgres/schema.js';
import { appOptions } from './app-options.js';
import { type Format, print } from './output.js';

export interface SqlOptions extends SnowflakeOptions {
  nextId?: boolean;
  mysql?: boolean;
}

export function sql({ nextId, mysql, ...flags }: SqlOptions, format: Format): Promise<void> {
  const text = nextId
    ? nextIdSetUp(resolvePoolSettings(appOptions(flags)))
    : plainSql(flags, format, mysql);
  return print([format.json ? JSON.stringify({ sql: text }) : text]);
}

function plainSql(flags: SnowflakeOptions, { layout }: Format, mysql = false): string {
  if ((flags.workerId ?? flags.datacenterId ?? flags.namespace) !== undefined) {
    throw invalidOption(
      '--worker-id, --datacenter-id and --namespace are options of sql --next-id. Add --next-id.',
    );
  }
  if (mysql) return `${MYSQL_TABLE_SQL};`;
  return `${LEASE_TABLE_SQL.trim()}\n\n${sqlFunctions(layout)}`;
}
