import { inspect } from 'node:util';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { useGenerator } from 'nestjs-snowflake-id/typeorm';
import { DataSource, QueryFailedError } from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { type Dialect, SERVERS, useDatabases } from '../../support/databases.js';
import { defineModel, type Keys, type Model } from './entities.js';
import { CREATIONS, OPERATIONS, type World } from './operations.js';

// For a long run: OPAQUE_STEPS=3000 npm run jest -- test/typeorm/opaque/drop-in
const STEPS = Number(process.env.OPAQUE_STEPS ?? 100);
const KEY = /^([a-z_]+_[0-9a-z]{26}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$/;
const PLAIN_ID = /\d{18}/;
const EVENTS = [
  'afterLoad',
  'afterInsert',
  'beforeUpdate',
  'afterUpdate',
  'beforeRemove',
  'afterRemove',
];

async function open(keys: Keys, dialect: Dialect, url: string) {
  const model = defineModel(keys, dialect);
  const entities = Object.values(model);
  const dataSource = new DataSource({
    type: dialect,
    url,
    entities,
    synchronize: true,
    cache: true,
  });
  useGenerator(createTestGenerator(), await dataSource.initialize());
  const db = dataSource.manager;

  let events: unknown[] = [];
  const logged: unknown[] = [];
  const record = (name: string) => (event: any) => {
    const { id = event.entity?.id, entityId, updatedColumns } = event;
    // The two kinds of key read rows back in different ways, so loads are only checked for plain IDs.
    (name === 'afterLoad' ? logged : events).push({
      event: name,
      id,
      entityId,
      changed: updatedColumns?.length,
    });
  };
  dataSource.subscribers.push(Object.fromEntries(EVENTS.map((name) => [name, record(name)])));
  dataSource.logger.logQuery = (sql, values) => {
    // A path and the cache's table hold what the tables hold.
    if (!/mpath|query-result-cache/.test(sql)) logged.push(sql, values);
  };

  /** Each key is known by the first name that its row had. */
  const labels = new Map<string, string>();
  const known = new Map<string, string[]>();
  async function learnKeys() {
    for (const entity of [
      'User',
      'Post',
      'Tag',
      'Flag',
      'Animal',
      'Invoice',
      'Closure',
      'Path',
      'NestedSet',
    ] as const) {
      const query = db.createQueryBuilder(model[entity], 'r').withDeleted().orderBy('r.name');
      const rows = await query.select('r.id', 'id').addSelect('r.name', 'name').getRawMany();
      expect(await query.execute()).toEqual(rows);
      const fresh = rows.filter(({ id }) => !labels.has(id));
      for (const { id, name } of fresh) labels.set(id, `key of ${name}`);
      known.set(entity, [...(known.get(entity) ?? []), ...fresh.map(({ id }) => id)]);
    }
  }

  /** Replaces keys with labels. Lists are sorted, since UUIDs come in no order. */
  function comparable(value: any, outer: object[] = []): unknown {
    if (typeof value === 'string' && KEY.test(value)) return labels.get(value) ?? 'an unstored key';
    if (value instanceof Date) return 'a date';
    if (typeof value !== 'object' || value === null) return value;
    if (outer.includes(value)) return 'a circle';
    const inner = (it: unknown) => comparable(it, [...outer, value]);
    if (Array.isArray(value)) return value.map(inner).sort((a, b) => compare(a, b));
    // `raw` is the driver's own reply.
    const fields = Object.keys(value)
      .filter((key) => key !== 'raw')
      .sort();
    return Object.fromEntries(fields.map((key) => [key, inner(value[key])]));
  }

  let names = 0;
  async function run(operation: (world: World) => Promise<unknown>, choices: number[]) {
    let turn = 0;
    const oneOf = <T>(...options: T[]) =>
      options[choices[turn++ % choices.length] % options.length];
    const name = () => `row ${String(names++).padStart(5, '0')}`;
    const pick = (entity: keyof Model) => oneOf(...known.get(entity)!);
    events = [];
    let error: any;
    const result = await operation({ ...model, db, name, pick, oneOf }).catch(
      (it) => void (error = it),
    );
    const seen = { result, events: [...events] };
    if (logged.some((it) => typeof it === 'string' && it.startsWith('INSERT'))) await learnKeys();
    // The database's own message may quote what the table holds.
    const shown = error instanceof QueryFailedError ? [error.query, error.parameters] : error;
    const exposed = inspect([comparable(seen), shown, logged.splice(0)], {
      depth: 20,
      maxArrayLength: null,
    });
    return { outcome: { ...(comparable(seen) as object), error: error?.name }, error, exposed };
  }
  return { run, close: () => dataSource.destroy() };
}

const compare = (a: unknown, b: unknown) =>
  String(JSON.stringify(a)).localeCompare(String(JSON.stringify(b)));

for (const { program, dialects } of SERVERS) {
  describeWith(program)(`opaque keys beside UUID keys, on ${program}`, () => {
    const createDatabase = useDatabases(program);

    it.each(dialects)(
      'give the same results as %s, and show no plain ID',
      async (dialect) => {
        const uuid = await open('uuid', dialect, await createDatabase());
        const opaque = await open('opaque', dialect, await createDatabase());
        const names = Object.keys(OPERATIONS);
        const random = fc.sample(fc.constantFrom(...names), {
          seed: 27,
          numRuns: STEPS,
          unbiased: true,
        });
        const steps = [...Object.keys(CREATIONS), ...names, ...names, ...random];
        const choices = fc.array(fc.nat(999), { minLength: 8, maxLength: 8 });
        const seeds = fc.sample(choices, { seed: 27, numRuns: steps.length, unbiased: true });
        const succeeded = new Set<string>();
        try {
          for (const [index, step] of steps.entries()) {
            const operation = OPERATIONS[step] ?? CREATIONS[step];
            const expected = await uuid.run(operation, seeds[index]);
            const { outcome, error, exposed } = await opaque.run(operation, seeds[index]);
            if (error && !expected.error) throw error;
            expect({ [step]: outcome }).toEqual({ [step]: expected.outcome });
            expect([step, exposed]).not.toEqual([step, expect.stringMatching(PLAIN_ID)]);
            if (!error) succeeded.add(step);
          }
        } finally {
          await Promise.all([uuid.close(), opaque.close()]);
        }
        expect(names.filter((name) => !succeeded.has(name))).toEqual([]);
      },
      60_000 + STEPS * 500,
    );
  });
}
