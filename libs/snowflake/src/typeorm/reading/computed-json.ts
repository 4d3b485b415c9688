import { isLargeId, losesDigits, type QuoteRule } from '../../json/parse-json.js';

/**
 * For each connection, the fields of each running query that come from a view entity. The server
 * describes a view's column as it does a table's, so only the query builder knows this.
 */
export const viewFields = new WeakMap<object, string[][]>();

/** Chooses which long numbers in a field's JSON become strings. */
export function ruleFor(connection: object, field: string, isFromTable: boolean): QuoteRule {
  const isFromView = viewFields.get(connection)?.some((fields) => fields.includes(field));
  return isFromTable && !isFromView ? losesDigits : isLargeId;
}
