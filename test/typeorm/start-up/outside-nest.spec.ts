import { expect, it } from '@jest/globals';
import { createGenerator, layouts, type SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { createdBetween, useGenerator } from 'nestjs-snowflake-id/typeorm';
import pg from 'pg';
import { DataSource, type DataSourceOptions } from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { eventually } from '../../support/processes.js';
import { startProxy } from '../../support/proxy.js';
import { usePostgres } from '../../support/databases.js';
import { useCleanUp } from '../../support/fixtures.js';
import { migrating, Note, optionsFor } from '../apps.js';

describeWith('postgresql')('outside Nest', () => {
  const cleanUp = useCleanUp();
  const server = usePostgres();

  async function open(more?: object) {
    const options = optionsFor(await server().createDatabase(), more) as DataSourceOptions;
    const dataSource = await new DataSource(options).initialize();
    cleanUp(() => dataSource.destroy());
    return dataSource.manager;
  }

  async function start(options: SnowflakeOptions = {}) {
    const store = postgresStore({ connectionString: await server().createDatabase() });
    const generator = await createGenerator({ store, ...options });
    cleanUp(() => generator.close());
    return generator;
  }

  it('shows the missing line when there is no generator', async () => {
    const db = await open();
    const line =
      'useGenerator(await createGenerator({ store: postgresStore({ connectionString }) }))';
    await expect(db.getRepository(Note).save({})).rejects.toThrow(line);
    await expect(db.insert(Note, {})).rejects.toMatchObject({ code: 'NO_GENERATOR' });
    await expect(db.findBy(Note, { id: createdBetween() })).rejects.toThrow(/Pass the layout/);
    await db.insert(Note, { id: '1' });
    expect(await db.find(Note)).toEqual([{ id: '1', text: '' }]);
  });

  it('needs only useGenerator, for migrations too', async () => {
    cleanUp(useGenerator(await start({ workerId: 9 })));
    const [note] = await (await open(migrating)).find(Note);
    expect(layouts.twitter.decode(note.id).workerId).toBe(9);
  });

  it('uses the last generator given, until that is undone', async () => {
    const db = await open();
    const workerOfNext = async () =>
      layouts.twitter.decode((await db.getRepository(Note).save({})).id).workerId;
    cleanUp(useGenerator(await start({ workerId: 1 })));
    const undo = useGenerator(await start({ workerId: 2 }));
    expect(await workerOfNext()).toBe(2);
    undo();
    expect(await workerOfNext()).toBe(1);
  });

  it('refuses a generator that was not awaited', async () => {
    const starting = start();
    expect(() => useGenerator(starting as any)).toThrow(/Await it first/);
    await starting;
  });

  it("searches by time on each DataSource's own layout and epoch", async () => {
    const lastHour = createdBetween(Date.now() - 3_600_000, Date.now() + 60_000);
    for (const options of [{ epoch: '2020-01-01' }, { layout: layouts.sonyflake }]) {
      const db = await open();
      const generator = await start(options);
      cleanUp(useGenerator(generator, db.connection));
      const [recent] = await db.save(Note, [{}, { id: String(generator.minIdAt('2021-01-01')) }]);
      expect(await db.findBy(Note, { id: lastHour })).toEqual([recent]);
    }
  });

  it('throws if pg is set to read bigint columns as numbers', async () => {
    cleanUp(useGenerator(await start()));
    const getTypeParser = (oid: number) => (oid === 20 ? Number : pg.types.getTypeParser(oid));
    const db = await open({ extra: { types: { getTypeParser } } });
    await db.insert(Note, {});
    await expect(db.find(Note)).rejects.toThrow(/already been rounded.*parseInt8/);
  });

  it('lets the first insert after a lapse wait for the renewal', async () => {
    const proxy = await startProxy(server().port);
    cleanUp(() => proxy.stop());
    const store = postgresStore({ host: '127.0.0.1', port: proxy.port, user: 'postgres' });
    const generator = await start({ store, leaseMs: 1000 });
    cleanUp(useGenerator(generator));
    const db = await open();

    proxy.set('drop');
    await eventually(() => expect(() => generator.nextId()).toThrow());
    const inserts = Promise.all([db.getRepository(Note).save({}), db.insert(Note, {})]);
    expect(await db.count(Note)).toBe(0);
    proxy.set('pass');
    await inserts;
    expect(await db.count(Note)).toBe(2);
  });
});
