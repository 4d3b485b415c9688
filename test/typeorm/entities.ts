import { snowflakeColumn, SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import {
  AfterInsert,
  BeforeInsert,
  ChildEntity,
  Column,
  CreateDateColumn,
  DeleteDateColumn,
  Entity,
  EntitySchema,
  Index,
  JoinColumn,
  JoinTable,
  ManyToMany,
  ManyToOne,
  OneToMany,
  OneToOne,
  PrimaryColumn,
  PrimaryGeneratedColumn,
  RelationId,
  TableInheritance,
  Tree,
  TreeChildren,
  TreeParent,
  Unique,
  ViewColumn,
  ViewEntity,
} from 'typeorm';
import { type Dialect, sqlFor } from '../support/databases.js';

export type PropertyType = 'string' | 'bigint';
export type Entities = ReturnType<typeof defineEntities>;

/** The same model for either property type. Properties are `any`, so `type` names it. */
export function defineEntities(type: PropertyType, dialect: Dialect) {
  const onPostgres = dialect === 'postgres';

  @Entity()
  @Unique('person_email', ['email'])
  class Person {
    @SnowflakeId({ type }) id: any;
    // Both types ignore letter case.
    @Column({ type: onPostgres ? 'citext' : 'varchar', nullable: true }) email?: string;
    @Column({ default: 'unnamed' }) name!: string;
    @CreateDateColumn() createdAt!: Date;
    @DeleteDateColumn() deletedAt?: Date;
    @OneToMany('Post', 'author', { cascade: true }) posts!: any[];
    @RelationId('posts') postIds!: any[];

    idBeforeInsert: any;
    idAfterInsert: any;
    @BeforeInsert() before() {
      this.idBeforeInsert = this.id;
    }
    @AfterInsert() after() {
      this.idAfterInsert = this.id;
    }
  }

  @Entity()
  class Tag {
    @SnowflakeId({ type, name: 'tag_id', comment: 'The key' }) id: any;
    @Column({ default: '' }) name!: string;
    @ManyToMany('Post', 'tags') posts!: any[];
  }

  @Entity()
  class Post {
    @SnowflakeId({ type }) id: any;
    @Column({ default: '' }) title!: string;
    @ManyToOne(() => Person, 'posts', { cascade: ['insert'] }) author!: Person;
    @Column(snowflakeColumn({ nullable: true })) authorId: any;
    @ManyToOne(() => Person) editor!: Person;
    @RelationId('editor') editorRef: any;
    @ManyToOne(() => Person, { lazy: true }) reviewer: any;
    @ManyToMany(() => Tag, 'posts', { cascade: ['insert'] }) @JoinTable() tags!: Tag[];
    @RelationId('tags') tagIds!: any[];
    @OneToOne('Summary', 'post', { cascade: true }) summary: any;
  }

  /** Its primary key is a foreign key, declared with no help from this package. */
  @Entity()
  class Summary {
    @PrimaryColumn('bigint') postId: any;
    @OneToOne(() => Post, 'summary', { onDelete: 'CASCADE' }) @JoinColumn() post!: Post;
    @Column() text!: string;
  }

  @Entity()
  class Ticket {
    @PrimaryGeneratedColumn() serial!: number;
    @SnowflakeId({ type, primary: false, unique: true, nullable: true }) publicId: any;
    @Column({ unique: true }) code!: string;
  }

  @Entity()
  @Index(['region', 'sku'], onPostgres ? { unique: true, where: 'active' } : {})
  class Stock {
    @PrimaryColumn({ default: 'eu' }) region!: string;
    @SnowflakeId({ type }) id: any;
    @Column() sku!: string;
    @Column({ default: true }) active!: boolean;
    @Column({ default: 0 }) count!: number;
  }

  @ViewEntity({ expression: sqlFor(dialect, 'SELECT id, "authorId" FROM post') })
  class Headline {
    @ViewColumn(snowflakeColumn({ type })) id: any;
    @ViewColumn(snowflakeColumn({ type })) authorId: any;
  }

  /** Its key is its own, and also half of a foreign key. */
  @Entity()
  class Customer {
    @SnowflakeId({ type }) id: any;
    @Column({ nullable: true }) defaultLabel?: string;
    @ManyToOne('Address', {
      deferrable: 'INITIALLY DEFERRED',
      createForeignKeyConstraints: onPostgres,
    })
    @JoinColumn([
      { name: 'id', referencedColumnName: 'customerId' },
      { name: 'defaultLabel', referencedColumnName: 'label' },
    ])
    defaultAddress: any;
  }

  @Entity()
  class Address {
    @PrimaryColumn(snowflakeColumn({ primary: true })) customerId: any;
    @PrimaryColumn() label!: string;
    @ManyToOne(() => Customer) customer!: Customer;
  }

  /** These two share the key of another row, whole or in part. */
  @Entity()
  class Profile {
    @SnowflakeId({ type }) id: any;
    @OneToOne(() => Person, { cascade: true }) @JoinColumn({ name: 'id' }) person!: Person;
  }

  @Entity()
  class Shelf {
    @PrimaryColumn({ default: 'eu' }) region!: string;
    @SnowflakeId({ type }) id: any;
    @OneToOne(() => Stock, { createForeignKeyConstraints: false })
    @JoinColumn([
      { name: 'region', referencedColumnName: 'region' },
      { name: 'id', referencedColumnName: 'id' },
    ])
    stock!: Stock;
  }

  /** It has two unique keys beside its ID. */
  @Entity()
  class Account {
    @SnowflakeId({ type, unsigned: true }) id: any;
    @Column({ unique: true }) login!: string;
    @Column({ unique: true, nullable: true }) phone?: string;
    @Column({ default: 0 }) visits!: number;
    @ManyToOne(() => Account) sponsor?: Account;
    @ManyToOne(() => Account) payer?: Account;
    @Column(snowflakeColumn({ unsigned: true, nullable: true })) payerId: any;
    @ManyToMany(() => Account) @JoinTable() contacts!: Account[];
  }

  class Key {
    @SnowflakeId({ type }) id: any;
  }
  class Licence {
    @SnowflakeId({ type, primary: false }) number: any;
  }

  @Entity()
  class Parcel {
    @Column(() => Key) key!: Key;
    @Column({ default: '' }) label!: string;
  }

  class Room {
    @Column({ nullable: true }) floor?: number;
  }

  /** Its key has a time in it, and it has every other kind of value that an insert fills. */
  @Entity()
  class Booking {
    @SnowflakeId({ type }) id: any;
    @PrimaryColumn({ precision: 3, default: () => (onPostgres ? 'now()' : 'CURRENT_TIMESTAMP(3)') })
    at!: Date;
    @Column({ generated: 'uuid' }) token!: string;
    @Column({ name: 'Code', unique: true, nullable: true }) code?: string;
    @Column({ default: 1 }) seats!: number;
    @Column({ nullable: true }) note: string = 'initial';
    @Column(() => Room) room!: Room;
  }

  @Entity()
  @TableInheritance({ column: { type: 'varchar', name: 'kind' } })
  class Animal extends Key {
    @ManyToOne(() => Animal) friend?: Animal;
  }
  @ChildEntity()
  class Dog extends Animal {
    @SnowflakeId({ type, primary: false }) chip: any;
    @Column(() => Licence) licence!: Licence;
  }
  @ChildEntity()
  class Cat extends Animal {}

  function defineTree(kind: 'closure-table' | 'materialized-path' | 'nested-set') {
    class Branch {
      @SnowflakeId({ type }) id: any;
      @Column() name!: string;
      @TreeParent() parent!: Branch;
      @TreeChildren({ cascade: true }) children!: Branch[];
    }
    Object.defineProperty(Branch, 'name', { value: kind.replace('-', '_') });
    Tree(kind)(Branch);
    Entity()(Branch);
    return Branch;
  }

  const Invoice = new EntitySchema<any>({
    name: 'Invoice',
    columns: {
      id: snowflakeColumn({ type, primary: true }),
      receipt: snowflakeColumn({ type, generated: true }),
      externalRef: snowflakeColumn({ type, nullable: true }),
    },
  });

  @Entity()
  class Plain {
    @PrimaryGeneratedColumn('uuid') id!: string;
    @Column({ type: 'bigint', default: 0 }) amount!: string;
    @ManyToOne(() => Person) owner!: Person;
  }

  return {
    Person,
    Tag,
    Post,
    Summary,
    Ticket,
    Stock,
    Account,
    Headline,
    Customer,
    Address,
    Profile,
    Shelf,
    Parcel,
    Booking,
    Animal,
    Dog,
    Cat,
    Invoice,
    Plain,
    Closure: defineTree('closure-table'),
    Path: defineTree('materialized-path'),
    NestedSet: defineTree('nested-set'),
  };
}
