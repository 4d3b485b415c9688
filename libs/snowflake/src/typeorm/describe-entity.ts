import { type EntityMetadata, getMetadataArgsStorage } from 'typeorm';
import { SnowflakeError } from '../id/error.js';
import type { ColumnMetadata, IdColumn, SnowflakeEntity } from './id-columns.js';
import { specOf } from './id-transformer.js';
import type { IdType } from './id-value.js';
import { declaredType, unknownType } from './property-type.js';

/** Finds the Snowflake columns of an entity, and the foreign keys that refer to one. */
export function describeEntity(metadata: EntityMetadata): SnowflakeEntity | undefined {
  const columns = metadata.columns.flatMap((column): IdColumn[] => {
    const type = idTypeOf(column);
    return type ? [{ column, type, owner: nameOf(column) }] : [];
  });
  if (columns.length === 0) return undefined;
  const generated = columns.filter(
    ({ column }) =>
      specOf(column.transformer)?.generated &&
      !column.referencedColumn &&
      !belongsToSubclass(column, metadata),
  );
  // `connection` is the name that TypeORM 0.3 and 1.x share.
  const dataSource = metadata.connection;
  const canReturn = dataSource.driver.isReturningSqlSupported('insert');
  return { dataSource, metadata, canReturn, columns, generated };
}

function idTypeOf(column: ColumnMetadata, followed: ColumnMetadata[] = []): IdType | undefined {
  const spec = specOf(column.transformer);
  if ((column.transformer && !spec) || followed.includes(column)) return undefined;
  const { referencedColumn } = column;
  const referenced = referencedColumn && idTypeOf(referencedColumn, [...followed, column]);
  if (!referenced) return spec && (spec.type ?? propertyTypeOf(column) ?? defaultType(column));

  const own = spec?.type ?? propertyTypeOf(column) ?? referenced;
  if (own === referenced) return own;
  throw new SnowflakeError(
    'INVALID_COLUMN',
    `${nameOf(column)} is a ${own}, but it refers to ${nameOf(referencedColumn)}, a ${referenced}. ` +
      `TypeORM would not find equal IDs equal. Declare both with the same type.`,
  );
}

function propertyTypeOf({ target, propertyName, isVirtual }: ColumnMetadata): IdType | undefined {
  if (isVirtual || typeof target !== 'function') return undefined;
  return declaredType(target.prototype as object, propertyName);
}

/** An `EntitySchema` declares no property types. On a class, a guess could contradict one. */
function defaultType(column: ColumnMetadata): IdType {
  const decorated = getMetadataArgsStorage().columns.filter(
    ({ target }) => target === column.target,
  );
  if (!decorated.some(({ propertyName }) => propertyName === column.propertyName)) return 'string';
  throw unknownType(nameOf(column));
}

/** Under single-table inheritance, a parent's metadata also lists the columns of its children. */
function belongsToSubclass(column: ColumnMetadata, metadata: EntityMetadata): boolean {
  const embedded = column.embeddedMetadata?.embeddedMetadataTree[0];
  const declaredOn = embedded
    ? getMetadataArgsStorage()
        .filterEmbeddeds(metadata.inheritanceTree)
        .find(({ propertyName }) => propertyName === embedded.propertyName)?.target
    : column.target;
  return (
    typeof declaredOn === 'function' &&
    typeof metadata.target === 'function' &&
    declaredOn.prototype instanceof metadata.target
  );
}

function nameOf(column: ColumnMetadata): string {
  return `${column.entityMetadata.name}.${column.propertyPath}`;
}
