import { expect, it } from '@jest/globals';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import {
  ChildEntity,
  Column,
  DataSource,
  Entity,
  JoinColumn,
  JoinTable,
  ManyToMany,
  OneToOne,
  PrimaryColumn,
  PrimaryGeneratedColumn,
  TableInheritance,
  Tree,
  TreeChildren,
  TreeParent,
} from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { useApps } from '../../support/fixtures.js';
import { usePostgresSchemas } from '../../support/schemas.js';
import { typeOrm } from '../../typeorm/apps.js';
import { migrate } from '../postgres/database.js';

type Key = { decorate: () => PropertyDecorator; type: 'int' | 'uuid' | 'varchar' | 'bigint' };

/** An app with each kind of table that TypeORM makes from a relation. */
function entitiesWith({ decorate, type }: Key, hasLegacyId = false) {
  @Entity('folders')
  @Tree('materialized-path')
  class Folder {
    id!: string;
    @Column('text') name!: string;
    @TreeParent() parent!: Folder | null;
    @TreeChildren() children!: Folder[];
  }

  @Entity('topics')
  @Tree('closure-table')
  class Topic {
    id!: string;
    @Column('text') name!: string;
    @TreeParent() parent!: Topic | null;
    @TreeChildren() children!: Topic[];
  }

  @Entity('posts')
  @TableInheritance({ column: { type: 'varchar', name: 'kind' } })
  class Post {
    id!: string;
    @Column('enum', { enum: ['new', 'hot'], array: true, default: ['new'] }) flags!: string[];
    @ManyToMany(() => Topic) @JoinTable() topics!: Topic[];
  }

  @ChildEntity()
  class Photo extends Post {
    @OneToOne(() => Folder) @JoinColumn() folder!: Folder;
  }

  @Entity('scores')
  class Score {
    @PrimaryColumn(type) postId!: string;
    @OneToOne(() => Post) @JoinColumn() post!: Post;
  }

  for (const { prototype } of [Folder, Topic, Post]) {
    Reflect.defineMetadata('design:type', String, prototype, 'id');
    decorate()(prototype, 'id');
    if (hasLegacyId) Column('uuid', { nullable: true, unique: true })(prototype, 'legacy_id');
  }
  return { Folder, Topic, Post, Photo, Score };
}

const OLD_KEYS: Key[] = [
  { type: 'int', decorate: () => PrimaryGeneratedColumn() },
  { type: 'uuid', decorate: () => PrimaryGeneratedColumn('uuid') },
  {
    type: 'varchar',
    decorate: () => PrimaryColumn('varchar', { default: () => 'gen_random_uuid()' }),
  },
];
const NEW_KEY: Key = {
  type: 'bigint',
  decorate: () => SnowflakeId({ default: () => 'snowflake_id.next_id()' }),
};

describeWith('postgresql')("the tables of TypeORM's relations and trees", () => {
  const { database } = usePostgresSchemas();
  const boot = useApps();

  async function start(
    url: string,
    entities: ReturnType<typeof entitiesWith>,
    synchronize = false,
  ) {
    const orm = typeOrm(url, { entities: Object.values(entities), synchronize });
    return { ...entities, db: (await boot([orm, SnowflakeModule.forRoot()])).get(DataSource) };
  }

  it.each(OLD_KEYS)('work as before, after a move from $type keys', async (key) => {
    const url = await database('');
    const old = await start(url, entitiesWith(key), true);
    async function plant(tree: typeof old.Folder) {
      const add = (name: string, parent: unknown) =>
        old.db.manager.save(old.db.manager.create(tree, { name, parent } as object));
      await add('other', null);
      return add('leaf', await add('branch', await add('root', null)));
    }
    const [folder, topic] = [await plant(old.Folder), await plant(old.Topic)];
    const photo = await old.db.manager.save(old.Photo, { folder, topics: [topic] });
    await old.db.manager.insert(old.Score, { postId: photo.id });

    for (const step of key.type === 'int' ? (['widen', 'switch'] as const) : (['rekey'] as const)) {
      await migrate(url, step, ['folders', 'topics', 'posts']);
    }

    const { db, Folder, Topic, Photo, Score } = await start(
      url,
      entitiesWith(NEW_KEY, key.type !== 'int'),
    );
    const { upQueries } = await db.driver.createSchemaBuilder().log();
    expect(upQueries.map((it) => it.query)).toEqual([]);
    const [{ postId }] = await db.manager.find(Score);
    const relations = { folder: true, topics: true };
    expect(await db.manager.findOne(Photo, { where: { id: postId }, relations })).toMatchObject({
      flags: ['new'],
      folder: { name: 'leaf' },
      topics: [{ name: 'leaf' }],
    });

    for (const tree of [db.getTreeRepository(Folder), db.getTreeRepository(Topic)]) {
      const [branch, other] = await Promise.all(
        ['branch', 'other'].map((name) => tree.findOneByOrFail({ name })),
      );
      branch.parent = other;
      await tree.save(branch);
      const names = (await tree.findDescendants(other)).map(({ name }) => name);
      expect(names.sort()).toEqual(['branch', 'leaf', 'other']);
    }
  });
});
