import { spawnSync } from 'node:child_process';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { built, killDemos, ORDER, startDemo } from './demo.js';

const ORDERS = 10_000;

describeWith('postgresql')('copies of the demo on one server', () => {
  let postgres: PostgresServer;

  async function startCopies(length: number) {
    const DATABASE_URL = await postgres.createDatabase();
    const copies = await Promise.all(Array.from({ length }, () => startDemo({ DATABASE_URL })));
    return { DATABASE_URL, copies };
  }

  beforeAll(async () => void (postgres = await startPostgres()));
  afterEach(killDemos);
  afterAll(() => postgres.stop());

  it('start together on an empty database, and migrate it once and fully', async () => {
    const { DATABASE_URL, copies } = await startCopies(5);
    const replies = await Promise.all(copies.map((copy) => copy.order()));
    expect(new Set(replies.map(({ body }) => layouts.twitter.decode(body.id).workerId)).size).toBe(
      5,
    );
    expect(await query(DATABASE_URL, 'SELECT name FROM migrations')).toHaveLength(2);

    const generate = ['migration:generate', '--check', '-d', built('database/data-source.js'), 'x'];
    const { status, stdout } = spawnSync(
      process.execPath,
      ['node_modules/typeorm/cli.js', ...generate],
      {
        env: { DATABASE_URL },
        encoding: 'utf8',
      },
    );
    expect([status, stdout]).toEqual([0, expect.stringContaining('No changes')]);
  }, 120_000);

  it('take 10,000 concurrent orders with two worker IDs, no error and no duplicate', async () => {
    const { DATABASE_URL, copies } = await startCopies(2);
    const created = await Promise.all(
      Array.from({ length: ORDERS }, (_, n) =>
        copies[n % 2].order({ ...ORDER, customer: `C${n}` }),
      ),
    );
    expect(created.filter(({ status }) => status !== 201)).toEqual([]);

    const ids = created.flatMap(({ body }) => [body.id, body.items[0].id]);
    expect(new Set(ids).size).toBe(2 * ORDERS);
    const workerIds = created.map(({ body }) => layouts.twitter.decode(body.id).workerId);
    expect(workerIds[0]).not.toBe(workerIds[1]);
    expect(workerIds.filter((workerId, n) => workerId !== workerIds[n % 2])).toEqual([]);
    expect(await query(DATABASE_URL, 'SELECT count(*)::int FROM orders')).toEqual([
      { count: ORDERS },
    ]);

    // Each order is read from the copy that did not make it.
    await Promise.all(
      created.map(async ({ body }, n) => {
        expect(await copies[(n + 1) % 2].get(`/orders/${body.id}`)).toEqual({
          status: 200,
          body: { ...body, customer: `C${n}` },
        });
      }),
    );
  }, 600_000);
});
