// Tables that TypeORM made are, after each step, what the next release's entities describe.
import { expect, it } from '@jest/globals';
import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import {
  Column,
  CreateDateColumn,
  DataSource,
  Entity,
  Index,
  JoinColumn,
  JoinTable,
  ManyToMany,
  ManyToOne,
  OneToOne,
  PrimaryGeneratedColumn,
  Tree,
  TreeChildren,
  TreeParent,
  UpdateDateColumn,
} from 'typeorm';
import { describeEachMysql } from '../../support/describe-with.js';
import { useMysqlSchemas } from '../../support/schemas.js';
import { migrate } from './database.js';

const TABLES = ['user', 'profile', 'tag', 'folder'];

/** The entities of one release. `Key` declares each ID. */
function release(Key: PropertyDecorator, legacy?: object) {
  abstract class Row {
    @Key id: any;
    @Column({ comment: "The row's name" }) name!: string;
    @CreateDateColumn() createdAt!: Date;
    @UpdateDateColumn() updatedAt!: Date;
  }
  if (legacy)
    Column({ name: 'legacy_id', nullable: true, unique: true, ...legacy })(
      Row.prototype,
      'legacyId',
    );

  @Entity('profile')
  class Profile extends Row {}
  @Entity('tag')
  @Tree('materialized-path')
  class Tag extends Row {
    @TreeParent() parent?: Tag;
    @TreeChildren() children!: Tag[];
  }
  @Entity('folder')
  @Tree('closure-table')
  class Folder extends Row {
    @TreeParent() parent?: Folder;
    @TreeChildren() children!: Folder[];
  }
  @Entity('user')
  @Index(['folder', 'name'], { unique: true })
  class User extends Row {
    @OneToOne(() => Profile, { cascade: true }) @JoinColumn() profile!: Profile;
    @ManyToOne(() => Folder, { nullable: false, onDelete: 'CASCADE' }) folder!: Folder;
    @ManyToOne(() => User, { onDelete: 'SET NULL' }) boss?: User;
    @ManyToMany(() => Tag) @JoinTable() tags!: Tag[];
  }
  return [Profile, Tag, Folder, User];
}

async function fill({ manager }: DataSource) {
  const chain = async (table: string) => {
    let parent;
    for (const name of ['top', 'middle', 'leaf'])
      parent = await manager.save<any, any>(table, { name, parent });
    return parent;
  };
  const [tag, folder] = [await chain('tag'), await chain('folder')];
  await manager.save('user', { name: 'ann', profile: { name: 'of ann' }, folder, tags: [tag] });
}

/** All that the app can read, less the IDs. */
async function read({ manager }: DataSource) {
  const user = await manager.findOneOrFail<any>('user', {
    where: { name: 'ann' },
    relations: { profile: true, folder: true, tags: true },
  });
  const above = (table: string, row: object) =>
    manager.getTreeRepository(table).findAncestorsTree(row);
  const found = [user, await above('tag', user.tags[0]), await above('folder', user.folder)];
  return JSON.stringify(found, ['name', 'updatedAt', 'profile', 'folder', 'tags', 'parent']);
}

describeEachMysql('migration:generate', (program) => {
  const { database } = useMysqlSchemas(program);
  const type = program === 'mysql-server' ? 'mysql' : 'mariadb';

  async function using<Result>(
    url: string,
    entities: Function[],
    use: (source: DataSource) => Promise<Result>,
  ) {
    const source = await new DataSource({ type, url, entities }).initialize();
    return use(source).finally(() => source.destroy());
  }

  async function oldApp(Key: PropertyDecorator) {
    const url = await database('DO 0');
    const before = await using(url, release(Key), async (source) => {
      await source.synchronize();
      await fill(source);
      return read(source);
    });
    expect(before.match(/"top"/g)!.length).toBeGreaterThan(1);
    const expectNoDrift = (entities: Function[]) =>
      using(url, entities, async (source) => {
        const { upQueries } = await source.driver.createSchemaBuilder().log();
        expect(upQueries.map(({ query }) => query)).toEqual([]);
        expect(await read(source)).toBe(before);
      });
    return { url, expectNoDrift };
  }

  it.each([false, true])(
    'finds nothing after widen or switch, with unsigned: %s',
    async (unsigned) => {
      const { url, expectNoDrift } = await oldApp(PrimaryGeneratedColumn({ unsigned }));
      await migrate(url, 'widen', TABLES);
      await expectNoDrift(
        release(SnowflakeId({ type: 'string', strategy: 'increment', unsigned })),
      );
      expect((await migrate(url, 'switch', TABLES)).warnings).toContain(
        '  tag.mpath (varchar(255))',
      );
      await expectNoDrift(release(SnowflakeId({ type: 'string', unsigned })));
    },
  );

  it('finds nothing after rekey', async () => {
    const { url, expectNoDrift } = await oldApp(PrimaryGeneratedColumn('uuid'));
    await migrate(url, 'rekey', TABLES, { timeColumn: 'createdAt', timeZone: 'UTC' });
    const legacy = type === 'mysql' ? { type: 'varchar', length: 36 } : { type: 'uuid' };
    await expectNoDrift(release(SnowflakeId({ type: 'string' }), legacy));
  });
});
