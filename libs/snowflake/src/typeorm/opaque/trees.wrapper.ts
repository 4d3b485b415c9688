import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { Subject } from 'typeorm/persistence/Subject.js';
import { type ColumnMetadata, snowflakeEntities } from '../columns/id-columns.js';
import { toBigInt } from '../columns/id-value.js';
import { Digits } from '../statements/parameter-values.js';

type Write = (this: { queryRunner: QueryRunner }, subject: Subject) => Promise<void>;

/** TypeORM fills a closure table with raw SQL, whose parameters are the keys of the tree's nodes. */
export function aroundClosure(write: Write): Write {
  return function (subject) {
    const keys = snowflakeEntities
      .get(subject.metadata)
      ?.opaque.filter((id) => id.column.isPrimary);
    if (!keys?.length) return write.call(this, subject);
    const decrypt = (value: unknown): unknown => {
      const key = keys.find(({ type }) => type.pattern.test(String(value)));
      return key ? new Digits(String(key.type.parse(value as string)), value) : value;
    };
    const runner = this.queryRunner;
    const query = (sql: string, values: unknown[]): unknown =>
      runner.query(sql, values.map(decrypt));
    return write.call(changed(this, { queryRunner: changed(runner, { query }) }), subject);
  };
}

/** A materialized path holds plain IDs, so that it outlasts a change of the option or secret. */
export function aroundPath(write: Write): Write {
  return function (subject) {
    const { metadata } = subject;
    const opaque = snowflakeEntities.get(metadata)?.opaque;
    if (!opaque?.length) return write.call(this, subject);
    const givingPlainIds = (key: ColumnMetadata): ColumnMetadata => {
      const id = opaque.find(({ column }) => column.propertyPath === key.propertyPath);
      const read = (node: ObjectLiteral): unknown =>
        toBigInt(id!.type, key.getEntityValue(node), id!.owner);
      return id ? changed(key, { getEntityValue: read }) : key;
    };
    const parent = metadata.treeParentRelation!;
    const joinColumns = parent.joinColumns.map((column) =>
      changed(column, { referencedColumn: givingPlainIds(column.referencedColumn!) }),
    );
    const treeParentRelation = changed(parent, { joinColumns });
    return write.call(
      this,
      changed(subject, { metadata: changed(metadata, { treeParentRelation }) }),
    );
  };
}

/** Shows an object with some of its fields replaced, and leaves the object itself as it is. */
function changed<T extends object>(object: T, fields: object): T {
  return Object.assign(Object.create(object) as T, fields);
}
