import type { DataSource } from 'typeorm';
import { readEnvironment } from '../../generator/environment.js';
import { resolvePoolSettings } from '../../generator/options.js';
import { SnowflakeError } from '../../id/error.js';
import type { Layout } from '../../id/layout.js';
import { DEFAULT_NAMESPACE } from '../../lease/namespace.js';
import { LAYOUT_KEY, layoutRecord } from '../../lease/records.js';
import { highestWorkerId, type PoolSettings } from '../../lease/settings.js';
import { nextIdSetUp } from '../../postgres/next-id.js';
import { findIdSource } from '../start-up/find-generator.js';

/** The catalogue is read directly, since that needs no privilege on the schema. */
const PRESENT = `SELECT proname AS name FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
  WHERE (nspname, proname) = ('snowflake_id', 'next_id')
  UNION ALL SELECT tablename FROM pg_tables WHERE (schemaname, tablename) = ('snowflake_id', 'leases')`;

/** Each namespace, with the datacenter of its latest lease. */
const ON_RECORD = `SELECT namespace, record::text AS layout, (
    SELECT split_part(key, '-', 2) FROM snowflake_id.leases
    WHERE namespace = layouts.namespace AND key LIKE 'worker-%'
    ORDER BY record -> 'reservedUntil' DESC LIMIT 1) AS datacenter
  FROM snowflake_id.leases AS layouts WHERE key = '${LAYOUT_KEY}'`;

/**
 * Installs `next_id()` if it is missing. It must get the highest worker ID, or the installation
 * fails. With another worker ID, the SQL would only print a notice, which nobody would see here.
 */
export async function installNextId(dataSource: DataSource): Promise<void> {
  const present = (await dataSource.query<{ name: string }[]>(PRESENT)).map(({ name }) => name);
  if (present.includes('next_id')) return;
  let settings: PoolSettings | undefined;
  try {
    settings =
      (await findIdSource(dataSource)?.settings()) ??
      (await settingsWithNoApp(dataSource, present.includes('leases')));
    const highest = highestWorkerId(settings.layout);
    const sql = nextIdSetUp({ ...settings, pool: [highest, highest] });
    if (settings.pool[0] === highest) {
      throw new Error(`The app has worker ID ${highest}, so add --worker-id with an unused one`);
    }
    await dataSource.query(sql);
  } catch (error) {
    throw notInstalled(error as Error, settings);
  }
}

async function settingsWithNoApp(dataSource: DataSource, hasTable: boolean): Promise<PoolSettings> {
  const environment = readEnvironment(process.env);
  type Row = { namespace: string; layout: string; datacenter: string | null };
  const rows = hasTable ? await dataSource.query<Row[]>(ON_RECORD) : [];
  if (rows.length === 0) return resolvePoolSettings(environment);
  const named = environment.namespace ?? DEFAULT_NAMESPACE;
  const row = rows.length === 1 ? rows[0] : rows.find(({ namespace }) => namespace === named);
  if (!row) throw new Error('The lease table has several namespaces. Set SNOWFLAKE_NAMESPACE');
  return resolvePoolSettings({
    namespace: row.namespace,
    layout: JSON.parse(row.layout) as Layout,
    datacenterId: Number(row.datacenter),
    workerId: environment.workerId,
  });
}

function notInstalled(cause: Error, settings: PoolSettings | undefined): SnowflakeError {
  const flags = settings
    ? `--namespace ${settings.namespace} --datacenter-id ${settings.datacenterId} ` +
      `--layout '${layoutRecord(settings.layout)}'`
    : "(with the app's --namespace, --datacenter-id and --layout)";
  return new SnowflakeError(
    'INVALID_COLUMN',
    "A column's default is snowflake_id.next_id(), which synchronize could not install. " +
      `${cause.message.replace(/\.$/, '')}. To install it yourself, apply the output of: ` +
      `npx snowflake-id sql --next-id ${flags}`,
    { cause },
  );
}
