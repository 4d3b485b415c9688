// One model with every kind of relation, for UUID keys and for opaque keys.
import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { snowflakeColumn, SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import * as orm from 'typeorm';
import { Column, Entity, JoinColumn, ManyToOne, RelationId } from 'typeorm';
import { type Dialect, sqlFor } from '../../support/databases.js';

const secret = 'a secret for the tests, and for nothing else';
export const UserId = opaqueId({ prefix: 'usr', secret });
export const PostId = opaqueId({ prefix: 'blog_post', secret });
export const OtherId = opaqueId({ prefix: 'oth', secret });

export type Keys = 'uuid' | 'opaque';
export type Model = ReturnType<typeof defineModel>;
export const TREES = ['Closure', 'Path', 'NestedSet'] as const;

/** Each row has a `name` of its own, so that rows can be compared whatever their keys are. */
export function defineModel(keys: Keys, dialect: Dialect | 'sqljs') {
  const isUuid = keys === 'uuid';
  const Key = (opaque = OtherId) =>
    isUuid ? orm.PrimaryGeneratedColumn('uuid') : SnowflakeId({ opaque });
  const uuid: any = dialect === 'mysql' ? { type: 'varchar', length: 36 } : { type: 'uuid' };
  const reference = (opaque = OtherId) => (isUuid ? uuid : snowflakeColumn({ opaque }));

  class Named {
    @Column() name!: string;
  }

  class Review {
    @ManyToOne('User', { onDelete: 'SET NULL' }) by: any;
    @Column({ ...reference(UserId), nullable: true }) askedBy!: string;
  }

  @Entity('account')
  class User {
    @Key(UserId) id!: string;
    @Column({ unique: true }) name!: string;
    @Column({ default: 0 }) visits!: number;
    @orm.DeleteDateColumn({ select: false }) deletedAt?: Date;
    @orm.OneToMany('Post', 'author', { cascade: true }) posts!: any[];
    @orm.OneToOne('Profile', 'user', { cascade: true }) profile: any;
  }

  /** It shares its user's key. */
  @Entity('profile')
  class Profile extends Named {
    @orm.PrimaryColumn() userId!: string;
    @orm.OneToOne(() => User, 'profile', { onDelete: 'CASCADE' }) @JoinColumn() user!: User;
  }

  @Entity('tag')
  class Tag extends Named {
    @Key() id!: string;
    @orm.ManyToMany('Post', 'tags') posts!: any[];
  }

  @Entity('post')
  class Post extends Named {
    @Key(PostId) id!: string;
    @ManyToOne(() => User, 'posts', { onDelete: 'CASCADE' }) author!: User;
    @Column({ nullable: true }) authorId!: string;
    @ManyToOne(() => User, { onDelete: 'SET NULL', eager: true }) editor!: User;
    @RelationId('editor') editorRef!: string;
    @ManyToOne(() => User, { onDelete: 'SET NULL', lazy: true }) reader: any;
    @Column(() => Review) review!: Review;
    @orm.ManyToMany(() => Tag, 'posts', { cascade: ['insert'] }) @orm.JoinTable() tags!: Tag[];
    @RelationId('tags') tagIds!: string[];
  }

  /** Its key is made of two others. */
  @Entity('vote')
  class Vote extends Named {
    @orm.PrimaryColumn() userId!: string;
    @orm.PrimaryColumn() postId!: string;
    @ManyToOne(() => User, { onDelete: 'CASCADE' }) user!: User;
    @ManyToOne(() => Post, { onDelete: 'CASCADE' }) post!: Post;
  }

  @Entity('flag')
  class Flag extends Named {
    @Key() id!: string;
    @ManyToOne(() => Vote, { onDelete: 'CASCADE' }) vote!: Vote;
  }

  @Entity('animal')
  @orm.TableInheritance({ column: { type: 'varchar', name: 'kind' } })
  class Animal extends Named {
    @Key() id!: string;
  }
  @orm.ChildEntity()
  class Dog extends Animal {
    @ManyToOne(() => User, { onDelete: 'SET NULL' }) owner!: User;
  }

  const expression = sqlFor(dialect as Dialect, 'SELECT id, name, "authorId" FROM post');
  @orm.ViewEntity('headline', { expression })
  class Headline {
    @orm.ViewColumn(isUuid ? {} : reference(PostId)) id!: string;
    @orm.ViewColumn() name!: string;
    @orm.ViewColumn(isUuid ? {} : reference(UserId)) authorId!: string;
  }

  const Invoice = new orm.EntitySchema<any>({
    name: 'invoice',
    columns: {
      id: isUuid
        ? { type: 'uuid', primary: true, generated: 'uuid' }
        : snowflakeColumn({ primary: true, opaque: OtherId }),
      name: { type: String },
      payerId: { ...reference(UserId), nullable: true },
    },
    relations: { corrects: { type: 'many-to-one', target: 'invoice' } },
  });

  function defineTree(kind: 'closure-table' | 'materialized-path' | 'nested-set') {
    class Branch extends Named {
      @Key() id!: string;
      @orm.TreeParent() parent!: Branch;
      @orm.TreeChildren() children!: Branch[];
    }
    Object.defineProperty(Branch, 'name', { value: kind.replace('-', '_') });
    orm.Tree(kind)(Branch);
    Entity()(Branch);
    return Branch;
  }

  const trees = {
    Closure: defineTree('closure-table'),
    Path: defineTree('materialized-path'),
    NestedSet: defineTree('nested-set'),
  };
  return { User, Profile, Tag, Post, Vote, Flag, Animal, Dog, Headline, Invoice, ...trees };
}
