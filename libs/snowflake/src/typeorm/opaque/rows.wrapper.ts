import type { ObjectLiteral } from 'typeorm';
import type { OpaqueId } from '../../opaque/opaque-id.js';
import { readsOpaqueIds } from '../columns/id-columns.js';
import { specOf } from '../columns/id-transformer.js';
import { isOpaque } from '../columns/id-value.js';
import { selectedColumns } from '../columns/selected-columns.js';
import type { Load } from '../reading/rows.wrapper.js';

/** Encrypts the IDs in a query builder's rows, before they become entities or raw results. */
export function aroundOpaqueRows(load: Load): Load {
  return function (queryRunner) {
    const query = this.expressionMap;
    if (!readsOpaqueIds(query)) return load.call(this, queryRunner);
    const fields = selectedColumns(query);
    return load.call(this, queryRunner).then((rows) => {
      for (const field in rows[0]) {
        const type = specOf(fields.get(field)?.transformer)?.type;
        if (isOpaque(type)) encodeField(rows, field, type);
      }
      return rows;
    });
  };
}

function encodeField(rows: ObjectLiteral[], field: string, kind: OpaqueId): void {
  const filled = rows.filter((row) => row[field] !== null);
  const texts = kind.encodeAll(filled.map((row) => row[field] as string));
  filled.forEach((row, index) => (row[field] = texts[index]));
}
