import { type EntityMetadata, getMetadataArgsStorage } from 'typeorm';
import { SnowflakeError } from '../../id/error.js';
import { specOf } from './id-transformer.js';

/** TypeORM keeps the first column declared for a property, and silently drops any other. */
export function checkShadowing(entities: EntityMetadata[]): void {
  for (const { target, propertyName, options } of getMetadataArgsStorage().columns) {
    const spec = specOf(options.transformer);
    if (typeof target !== 'function' || !spec || !(spec.generated || options.generated)) continue;
    for (const { name, columns, inheritanceTree } of entities) {
      const winner = columns.find(
        (column) =>
          column.propertyName === propertyName &&
          (column.embeddedMetadata ? column.target === target : inheritanceTree.includes(target)),
      );
      if (!winner || specOf(winner.transformer)) continue;
      throw new SnowflakeError(
        'INVALID_COLUMN',
        `${name}.${winner.propertyPath} has another column decorator, on the property or in a ` +
          'base class, and TypeORM would use that in place of @SnowflakeId(). Remove it.',
      );
    }
  }
}
