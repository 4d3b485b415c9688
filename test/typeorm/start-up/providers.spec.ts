import { expect, it } from '@jest/globals';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { layouts } from 'nestjs-snowflake-id/core';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { createdBetween, useGenerator } from 'nestjs-snowflake-id/typeorm';
import { DataSource, EntitySchema } from 'typeorm';
import {
  isDataSource,
  sameDatabase,
} from '../../../libs/snowflake/src/typeorm/start-up/providers.js';
import { useApps, useCleanUp, useStateDir } from '../../support/fixtures.js';
import { Note, typeOrm } from '../apps.js';

const boot = useApps();
const cleanUp = useCleanUp();
const stateDir = useStateDir();
const snowflake = (workerId = 4) => SnowflakeModule.forRoot({ workerId, stateDir: stateDir() });

it.each(['type', 'url', 'host', 'port', 'socketPath', 'database', 'replication'])(
  'takes DataSources with another %s for different databases',
  (option) => {
    const withValue = (value: string) => ({ options: { [option]: value, name: Symbol() } });
    expect(sameDatabase(withValue('a'), withValue('a'))).toBe(true);
    expect(sameDatabase(withValue('a'), withValue('b'))).toBe(false);
  },
);

it.each(['entityMetadatas', 'subscribers', 'driver', 'manager', 'options'])(
  'takes no object without %s for a DataSource',
  (field) => {
    const copy: any = Object.assign({}, new DataSource({ type: 'sqljs' }));
    expect(isDataSource(copy)).toBe(true);
    delete copy[field];
    expect(isDataSource(copy)).toBe(false);
  },
);

it('does not wait for providers that are no DataSource, whatever their tokens are', async () => {
  const tokens = ['report', 'reportDataSource', () => {}];
  const useFactory = (ids: SnowflakeService) => ids.status().workerId;
  const providers = tokens.map((provide) => ({ provide, inject: [SnowflakeService], useFactory }));
  const app = await boot([snowflake()], { providers });
  expect(tokens.map((token) => app.get(token))).toEqual([4, 4, 4]);
});

it('leases on the host when the only DataSource can hold no lease', async () => {
  const plain = { name: 'plain', columns: { id: { type: Number, primary: true } } };
  const entities = [new EntitySchema<any>(plain)];
  const app = await boot([typeOrm(undefined, { type: 'sqljs', entities }), snowflake()]);
  expect(app.get(SnowflakeService).status()).toMatchObject({ state: 'ready', workerId: 4 });
});

it('names a class that is the token of a DataSource which it missed', async () => {
  class Database {}
  // It is never connected.
  const providers = [{ provide: Database, useValue: new DataSource({ type: 'postgres' }) }];
  await expect(boot([snowflake()], { providers })).rejects.toThrow('under the token Database,');
});

it('gives a DataSource the IDs of the app that provides it now, before those given for all', async () => {
  cleanUp(useGenerator(createTestGenerator()));
  const dataSource = new DataSource({ type: 'sqljs', entities: [Note], synchronize: true });
  const providers = [{ provide: DataSource, useValue: await dataSource.initialize() }];
  cleanUp(() => dataSource.destroy());
  for (const workerId of [4, 5]) {
    const app = await boot([snowflake(workerId)], { providers });
    const [{ id }] = (
      await dataSource
        .createQueryBuilder()
        .insert()
        .into(Note)
        .values({})
        .updateEntity(false)
        .execute()
    ).identifiers;
    expect(layouts.twitter.decode(id).workerId).toBe(workerId);
    await app.close();
  }
});

it('searches by time on the layout of a generator that the module was given', async () => {
  const module = SnowflakeModule.forRoot({ generator: createTestGenerator() });
  const { manager } = (await boot([typeOrm(undefined, { type: 'sqljs' }), module])).get(DataSource);
  await manager.insert(Note, { id: '1' });
  expect(await manager.countBy(Note, { id: createdBetween(null, '2020-01-01') })).toBe(1);
});
