import { beforeEach, describe, expect, it } from '@jest/globals';
import { createGenerator, layouts, localStore } from 'nestjs-snowflake-id/core';
import {
  createdBetween,
  snowflakeColumn,
  SnowflakeId,
  useGenerator,
} from 'nestjs-snowflake-id/typeorm';
import {
  Column,
  DataSource,
  Entity,
  EntitySchema,
  Generated,
  ViewColumn,
  ViewEntity,
  JoinColumn,
  ManyToOne,
  OneToOne,
  PrimaryColumn,
  PrimaryGeneratedColumn,
  Unique,
} from 'typeorm';
import { describeEachMysql } from '../../support/describe-with.js';
import { SERVERS, useDatabases } from '../../support/databases.js';
import { useCleanUp, useStateDir } from '../../support/fixtures.js';

const cleanUp = useCleanUp();
const stateDir = useStateDir();

/** The default database is sql.js, which returns 64-bit integers as doubles. */
async function open(entities: any[], layout = layouts.safe53, database: any = { type: 'sqljs' }) {
  const dataSource = await new DataSource({
    ...database,
    entities,
    synchronize: true,
  }).initialize();
  const generator = await createGenerator({ layout, store: localStore({ stateDir: stateDir() }) });
  cleanUp(useGenerator(generator));
  cleanUp(() => Promise.all([generator.close(), dataSource.destroy()]));
  return dataSource.manager;
}

it('refuses another column decorator that would take the place of @SnowflakeId()', async () => {
  @Entity()
  class Twice {
    @SnowflakeId() @PrimaryGeneratedColumn() id!: string;
  }
  class Base {
    @PrimaryColumn('bigint') id!: string;
  }
  @Entity()
  class Child extends Base {
    @SnowflakeId() declare id: string;
  }
  class Key {
    @SnowflakeId() @PrimaryColumn() id!: string;
  }
  @Entity()
  class Holder {
    @Column(() => Key) key!: Key;
  }
  await expect(open([Holder])).rejects.toThrow('Holder.key.id has another column decorator');
  await expect(open([Twice])).rejects.toThrow('Twice.id has another column decorator');
  await expect(open([Child])).rejects.toThrow('Child.id has another column decorator');
});

it('refuses an ID that the database would also generate', async () => {
  @Entity()
  class Counted {
    @SnowflakeId() @Generated() id!: string;
  }
  const Schema = new EntitySchema<{ id: string }>({
    name: 'Schema',
    columns: { id: { ...snowflakeColumn({ primary: true }), generated: 'uuid' } },
  });
  for (const entity of [Counted, Schema]) {
    await expect(open([entity])).rejects.toMatchObject({
      code: 'INVALID_COLUMN',
      message: expect.stringMatching(/\.id is a Snowflake ID.*Remove @Generated/),
    });
  }
});

it("still runs TypeORM's own checks of an entity", async () => {
  @Entity()
  class Keyless {
    @SnowflakeId({ primary: false }) id!: string;
  }
  await expect(open([Keyless])).rejects.toThrow('does not have a primary column');
});

it('makes no ID for a key that is part of a foreign key to a counted one', async () => {
  @Entity()
  @Unique(['id', 'region'])
  class Shop {
    @PrimaryGeneratedColumn() id!: number;
    @Column() region!: string;
  }
  @Entity()
  class Sign {
    @SnowflakeId() id!: string;
    @OneToOne(() => Shop, { createForeignKeyConstraints: false })
    @JoinColumn([
      { name: 'id', referencedColumnName: 'id' },
      { name: 'region', referencedColumnName: 'region' },
    ])
    shop!: Shop;
  }
  const sign = {};
  await (await open([Shop, Sign])).insert(Sign, sign);
  expect(sign).toEqual({});
});

it('leaves alone a foreign key that has a transformer of its own', async () => {
  const transformer = { to: (text: string) => text.slice(1), from: (id: number) => `#${id}` };
  @Entity()
  class Reply {
    @SnowflakeId() id!: string;
    @ManyToOne(() => Reply) parent!: Reply;
    @Column('bigint', { transformer }) parentId!: string;
  }
  const db = await open([Reply]);
  await db.insert(Reply, { id: '5', parentId: '#5' });
  expect(await db.find(Reply)).toEqual([{ id: '5', parentId: '#5' }]);
});

it('suggests a workerId when a database that holds no leases has no generator', async () => {
  const entities = [
    new EntitySchema<any>({ name: 'row', columns: { id: snowflakeColumn({ primary: true }) } }),
  ];
  const dataSource = await new DataSource({ type: 'sqljs', entities }).initialize();
  cleanUp(() => dataSource.destroy());
  await expect(dataSource.manager.insert('row', {})).rejects.toThrow(
    'createGenerator({ workerId })',
  );
});

it('lets a MongoDB DataSource in the same process read its entities', async () => {
  snowflakeColumn();
  const Log = new EntitySchema<any>({
    name: 'Log',
    columns: { _id: { type: String, objectId: true, primary: true } },
  });
  const mongo = new DataSource({ type: 'mongodb', driver: {}, database: 'logs', entities: [Log] });
  // The step of initialize() that needs no server.
  await (mongo as any).buildMetadatas();
  expect(mongo.hasMetadata(Log)).toBe(true);
});

describe('the type of a property', () => {
  it('is read from its declaration, or from the column that it refers to', async () => {
    @Entity()
    class Typed {
      @SnowflakeId() id!: bigint;
      @SnowflakeId({ primary: false }) text!: string;
      @SnowflakeId({ primary: false }) count!: number;
    }
    @Entity()
    class Detail {
      @PrimaryColumn(snowflakeColumn()) typedId!: bigint;
      @OneToOne(() => Typed) @JoinColumn() typed!: Typed;
      @Column(snowflakeColumn({ nullable: true })) otherId!: bigint | null;
      @ManyToOne(() => Typed) other!: Typed;
    }
    const Schema = new EntitySchema<{ id: string }>({
      name: 'Schema',
      columns: { id: snowflakeColumn({ primary: true }) },
    });
    const db = await open([Typed, Detail, Schema]);

    const typed = await db.getRepository(Typed).save({});
    expect(Object.values(typed).map((value) => typeof value)).toEqual([
      'bigint',
      'string',
      'number',
    ]);
    expect(await db.find(Typed)).toEqual([typed]);
    await db.insert(Detail, { typedId: typed.id, other: typed });
    expect(await db.find(Detail)).toEqual([{ typedId: typed.id, otherId: typed.id }]);
    expect(typeof (await db.getRepository(Schema).save({})).id).toBe('string');
  });

  it('is read in a view too, even with no table beside it', async () => {
    @ViewEntity({ expression: 'SELECT 5 AS id' })
    class Five {
      @ViewColumn(snowflakeColumn()) id!: bigint;
    }
    expect(await (await open([Five])).find(Five)).toEqual([{ id: 5n }]);
  });

  it('must be named where it cannot be read', async () => {
    expect(() => {
      class Union {
        @SnowflakeId() id!: string | bigint;
      }
      return Union;
    }).toThrow(/Union\.id cannot be read.*`type` option/);
    expect(() => SnowflakeId()(class Untyped {}.prototype, 'id')).toThrow(/Untyped\.id.*`type`/);

    @Entity()
    class Loose {
      @SnowflakeId() id!: string;
      @Column(snowflakeColumn({ nullable: true })) ref!: bigint | null;
    }
    await expect(open([Loose])).rejects.toThrow(/Loose\.ref cannot be read.*`type` option/);
  });

  it('cannot be number on a 64-bit layout', async () => {
    @Entity()
    class Narrow {
      @SnowflakeId() id!: number;
    }
    const db = await open([Narrow], layouts.twitter);
    await expect(db.insert(Narrow, {})).rejects.toThrow(/Narrow\.id is a number.*of this layout/);
    expect(await db.count(Narrow)).toBe(0);
  });

  it('of a foreign key must be that of the ID', async () => {
    @Entity()
    class Folder {
      @SnowflakeId() id!: bigint;
      @Column('bigint') parentId!: string;
      @ManyToOne(() => Folder) parent!: Folder;
    }
    await expect(open([Folder])).rejects.toThrow(/parentId is a string.*Folder\.id, a bigint/);
  });
});

it.each<[any, RegExp]>([
  [{ type: 'int8' }, /`type` is the property's type/],
  [{ primary: true, nullable: true }, /cannot be nullable/],
  [{ transformer: {} }, /`transformer` cannot be set/],
  [{ insert: false }, /`insert` cannot be set/],
  [{ array: true }, /`array` cannot be set/],
  [{ asExpression: '1' }, /`asExpression` cannot be set/],
])('refuses the column options %j', (options, message) => {
  expect(() => snowflakeColumn(options)).toThrow(message);
});

describe.each(['string', 'bigint'] as const)('a driver that rounds, with a %s', (type) => {
  @Entity()
  class Row {
    @SnowflakeId({ type }) id: any;
    @Column({ unique: true }) code!: string;
  }

  it('throws rather than return a rounded ID', async () => {
    const db = await open([Row], layouts.twitter);
    const { id } = await db.save(Row, { code: 'a' });
    expect(await db.query('SELECT CAST(id AS text) AS id FROM row')).toEqual([{ id: String(id) }]);
    await expect(db.find(Row)).rejects.toMatchObject({
      code: 'ROUNDED_ID',
      message: expect.stringMatching(/on SQLite.*use the layout 'safe53'/),
    });
    const upsert = db.upsert(Row, { code: 'a' }, ['code']);
    await expect(upsert).rejects.toMatchObject({ code: 'ROUNDED_ID' });
  });
});

describe('sql.js, on a 53-bit layout', () => describeSafe53(async () => ({ type: 'sqljs' })));

describeEachMysql('a 53-bit layout', (program) => {
  const createDatabase = useDatabases(program);
  describe.each(SERVERS.find((it) => it.program === program)!.dialects)('as %s', (type) =>
    describeSafe53(async () => ({ type, url: await createDatabase() })),
  );
});

function describeSafe53(database: () => Promise<object>) {
  @Entity()
  class Item {
    @SnowflakeId() id!: string;
    @Column({ unique: true }) code!: string;
    @Column({ default: 0 }) count!: number;
    @SnowflakeId({ primary: false, type: 'number' }) asNumber!: number;
    @SnowflakeId({ primary: false }) asBigint!: bigint;
  }
  let db: Awaited<ReturnType<typeof open>>;
  beforeEach(async () => void (db = await open([Item], layouts.safe53, await database())));
  const stored = async () => (await db.find(Item, { order: { code: 'ASC' } })).map(({ id }) => id);

  it('gives each property its declared type, and finds the row by it', async () => {
    const item = await db.save(Item, { code: 'a' });
    const { id, asNumber, asBigint } = item;
    expect([typeof id, typeof asNumber, typeof asBigint]).toEqual(['string', 'number', 'bigint']);
    expect(await db.findBy(Item, { id, asNumber, asBigint })).toEqual([item]);
  });

  it('refuses an ID that a number property would round', async () => {
    const row = { code: 'a', asNumber: '1808480519873105921' as any };
    await expect(db.insert(Item, row)).rejects.toMatchObject({ code: 'ROUNDED_ID' });
  });

  it('leaves each entity of an insert with its own ID', async () => {
    const rows: Partial<Item>[] = [{ code: 'a' }, { code: 'b', id: '1' }];
    await db.insert(Item, rows);
    expect(rows.map(({ id }) => id)).toEqual(await stored());
  });

  it('finds the rows of an upsert', async () => {
    const { id } = await db.save(Item, { code: 'b' });
    const rows: Partial<Item>[] = [{ code: 'a' }, { code: 'b' }];
    await db.upsert(Item, rows, ['code']);
    expect(rows.map((row) => row.id)).toEqual(await stored());
    expect(rows[1].id).toBe(id);
  });

  it('clears the ID of an ignored row', async () => {
    await db.save(Item, { code: 'a' });
    const rows: Partial<Item>[] = [{ code: 'a' }, { code: 'b' }];
    await db.createQueryBuilder().insert().into(Item).values(rows).orIgnore().execute();
    expect(rows.map(({ id }) => id)).toEqual([undefined, (await stored())[1]]);
  });

  it('clears the ID of a row that the database refused', async () => {
    await db.save(Item, { code: 'a' });
    const row: Partial<Item> = { code: 'a' };
    await expect(db.insert(Item, row)).rejects.toThrow(/UNIQUE|Duplicate/);
    expect(row.id).toBeUndefined();
  });

  it("searches by time on the generator's layout", async () => {
    await db.save(Item, { code: 'a' });
    const hourAgo = Date.now() - 3_600_000;
    expect(await db.countBy(Item, { id: createdBetween(hourAgo, Date.now() + 60_000) })).toBe(1);
    expect(await db.countBy(Item, { id: createdBetween(null, hourAgo) })).toBe(0);
  });
}
