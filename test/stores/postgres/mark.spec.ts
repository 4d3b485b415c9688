import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from '@jest/globals';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { systemHost } from '../../../libs/snowflake/src/lease/host.js';
import { StoreClient } from '../../../libs/snowflake/src/lease/store-client.js';
import { describeWith } from '../../support/describe-with.js';
import { type PostgresServer, postgresTool, query, startPostgres } from '../../support/postgres.js';
import { useGenerators } from '../../support/generators.js';

describeWith('postgresql')("Postgres's mark", () => {
  let server: PostgresServer;
  let url: string;
  let before: string | undefined;
  const start = useGenerators();
  const lease = async () =>
    (await start({ store: postgresStore({ connectionString: url }) })).close();
  const nameOf = (of: string) => new URL(of).pathname.slice(1);

  async function markAt(connectionString: string) {
    const client = new StoreClient(postgresStore({ connectionString }), systemHost);
    return (await client.read('default').finally(() => client.close())).mark;
  }

  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());
  beforeEach(async () => {
    url = await server.createDatabase();
    await lease();
    before = await markAt(url);
  });

  it('stays through leases, vacuums and the settings of a session', async () => {
    await lease();
    await query(url, 'VACUUM (FULL, FREEZE) snowflake_id.leases');
    for (const setting of [
      "timezone = 'Asia/Tokyo'",
      'datestyle = german',
      'extra_float_digits = -5',
    ]) {
      await query(url, `ALTER DATABASE ${nameOf(url)} SET ${setting}`);
    }
    expect(await markAt(url)).toBe(before);
  });

  it('changes when the server restarts', async () => {
    await server.crash();
    await server.resume();
    expect(await markAt(url)).not.toBe(before);
  });

  it('changes in a copy of the database', async () => {
    await query(server.url, `CREATE DATABASE copied TEMPLATE ${nameOf(url)}`);
    expect(await markAt(url.replace(nameOf(url), 'copied'))).not.toBe(before);
  });

  it.each([
    ['--clean', 'SELECT'],
    ['--data-only', 'DELETE FROM snowflake_id.leases'],
  ])('changes with pg_restore %s into the same database', async (flag, first) => {
    const dump = join(server.data, 'leases.dump');
    await postgresTool('pg_dump', ['-Fc', '-f', dump, url]);
    await query(url, first);
    await postgresTool('pg_restore', [flag, '-d', url, dump]);
    expect(await markAt(url)).not.toBe(before);
  });

  it('keeps quotes and backslashes in a record as text', async () => {
    await query(url, `ALTER DATABASE ${nameOf(url)} SET standard_conforming_strings = off`);
    const client = new StoreClient(postgresStore({ connectionString: url }), systemHost);
    const record = { host: `o'brien\\'); DROP TABLE snowflake_id.leases; -- $$ $1 é` };
    const write = { namespace: 'default', key: 'a', mark: before, value: JSON.stringify(record) };
    await client.compareAndSet({ ...write, version: undefined });
    const { value, version } = (await client.read('default', ['a'])).entries.get('a')!;
    expect(JSON.parse(value)).toEqual(record);
    expect(await client.compareAndSet({ ...write, version })).toBe(true);
    await client.close();
  });
});
