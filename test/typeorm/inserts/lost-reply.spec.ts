import { expect, it } from '@jest/globals';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { useGenerator } from 'nestjs-snowflake-id/typeorm';
import { DataSource } from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { usePostgres } from '../../support/databases.js';
import { useCleanUp } from '../../support/fixtures.js';
import { Note } from '../apps.js';

describeWith('postgresql')('an insert that Postgres interrupts', () => {
  const server = usePostgres();
  const cleanUp = useCleanUp();

  // A session that is ended may have committed, and its error does not say. A cancelled statement
  // has certainly not.
  it.each([
    ['pg_terminate_backend', '57P01', 'string'],
    ['pg_cancel_backend', '57014', 'undefined'],
  ])('by %s fails with %s, and its ID is then %s', async (interrupt, code, idType) => {
    const url = await server().createDatabase();
    const dataSource = new DataSource({
      type: 'postgres',
      url,
      entities: [Note],
      synchronize: true,
    });
    cleanUp(useGenerator(createTestGenerator(), dataSource));
    await dataSource.initialize();
    cleanUp(() => dataSource.destroy());
    await query(url, `ALTER TABLE note ADD CHECK (text <> 'slow' OR pg_sleep(30) IS NOT NULL)`);

    const note: Partial<Note> = { text: 'slow' };
    const failed = dataSource.manager.insert(Note, note).catch((error) => error);
    const sleeping = `SELECT ${interrupt}(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'`;
    await eventually(async () => expect(await query(url, sleeping)).toHaveLength(1));
    expect((await failed).driverError.code).toBe(code);
    expect(typeof note.id).toBe(idType);
  });
});
