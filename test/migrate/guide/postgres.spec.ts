import { expect, it } from '@jest/globals';
import { describeWith } from '../../support/describe-with.js';
import { useGuideApp } from '../../support/guide-app.js';
import { usePostgresSchemas } from '../../support/schemas.js';
import { psql, schemaOf, valuesOf } from '../postgres/database.js';
import { blocksOf, codeOf, follow } from './page.js';
import { releasesFor, withProperties } from './shop.js';

describeWith('postgresql')("the guide's procedures for Postgres alone", () => {
  const { server } = usePostgresSchemas();
  const start = useGuideApp();

  async function oldApp() {
    const url = await server().createDatabase();
    const releases = releasesFor(url);
    const old = await start('postgres', url, releases.old, { synchronize: true });
    await old.add('a');
    await follow('1. Install', url);
    return { url, releases, old };
  }

  it('narrow the columns again, unless an ID no longer fits', async () => {
    const { url } = await oldApp();
    const before = await schemaOf(url);
    const [narrow] = blocksOf('Back from widen', 'sql');
    await follow('2. Widen the columns', url);
    await psql(url, "INSERT INTO orders VALUES (snowflake_id.next_id(), 'large')");
    await expect(psql(url, narrow)).rejects.toThrow('out of range');
    await psql(url, `DELETE FROM orders WHERE name = 'large'; ${narrow}`);
    expect(await schemaOf(url)).toBe(before);
  });

  it('let an old migration with a UUID default run on a new database', async () => {
    const url = await server().createDatabase();
    await start('postgres', url, releasesFor(url).second);
    const oldMigration = 'CREATE TABLE orders (id uuid DEFAULT uuid_generate_v4())';
    await expect(psql(url, oldMigration)).rejects.toThrow('uuid_generate_v4() does not exist');
    await psql(url, `${codeOf('From a UUID key', 'CREATE EXTENSION')}; ${oldMigration}`);
  });

  it('add a public ID beside the old key', async () => {
    const { url, releases, old } = await oldApp();
    await psql(url, blocksOf('Keeping the old key', 'sql')[0]);
    const source = `import { SnowflakeModule } from 'nestjs-snowflake-id';
      import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
      ${releases.old.replace('imports: [', '$&SnowflakeModule.forRoot(),')}`;
    const [publicId] = blocksOf('Keeping the old key', 'ts');
    const copy = await start('postgres', url, withProperties(source, publicId));
    expect(await copy.drift()).toEqual([]);
    await Promise.all([old.add('b'), copy.add('c')]);
    const sql = 'SELECT id FROM orders WHERE public_id > 1e18 ORDER BY id';
    expect(await valuesOf(url, sql)).toEqual([1, 2, 3]);
  });
});
