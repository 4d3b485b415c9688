import { expect, it } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { snowflakeConfig, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { DataSource } from 'typeorm';
import { AppModule, Invoice, Order, Receipts } from './example';

it('issues IDs to entities and services, and sends a bigint as a string', async () => {
  const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
  const app = module.createNestApplication();
  await app.listen(0, '127.0.0.1');
  try {
    const { manager } = app.get(DataSource);
    expect((await manager.save(new Order())).id).toMatch(/^\d{19}$/);
    expect(app.get(Receipts).number()).toMatch(/^\d{19}$/);

    const { id } = await manager.save(new Invoice());
    expect(typeof id).toBe('bigint');
    const response = await fetch(`${await app.getUrl()}/invoices/${id}`);
    expect(await response.text()).toBe(`{"id":"${id}"}`);
  } finally {
    await app.close();
  }
}, 60_000);

it('reads SNOWFLAKE_* variables through @nestjs/config', async () => {
  Object.assign(process.env, { SNOWFLAKE_WORKER_ID: '9', SNOWFLAKE_STATE_DIR: 'state' });
  const imports = [SnowflakeModule.forRootAsync(snowflakeConfig.asProvider())];
  const module = await Test.createTestingModule({ imports }).compile();
  const ids = module.get(SnowflakeService);
  const { workerId } = ids.decode(ids.nextId());
  await module.close();
  expect(workerId).toBe(9);
}, 60_000);
