import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { SnowflakeError } from '../../id/error.js';
import {
  type ColumnMetadata,
  guardedDrivers,
  opaqueKinds,
  readsOpaqueIds,
} from '../columns/id-columns.js';
import { specOf } from '../columns/id-transformer.js';
import { isOpaque } from '../columns/id-value.js';
import { dataSourceOf, type HasDataSource, isMysql } from '../dialect.js';
import { someValue } from '../statements/parameter-values.js';
import { holdsFractions, isRounded } from '../statements/rounded-numbers.js';
import { codeOf } from '../statements/sql-text.js';
import { comparisonsIn } from './comparisons.js';
import { type Mark, MARKED } from './marks.js';

type NameColumns = (
  this: HasDataSource & { expressionMap: QueryExpressionMap },
  statement: string,
) => string;

/** A parameter, or a string that is a whole item of a list. */
const VALUE = /(?<!:):[\w.]+|(?<=[(,]\s*)' *(?=[,)])/g;
const QUOTED_DIGITS = /^(['"])(\d{1,19})\1\s*$/;

const recent = new Map<string, { entities: unknown[]; marked: string }>();
const MOST_KEPT = 500;
const LONGEST_KEPT = 5000;

/** Marks each parameter that a query builder's SQL compares with a column that needs care. */
export function aroundColumnNames(nameColumns: NameColumns): NameColumns {
  return function (statement) {
    const query = this.expressionMap;
    const dataSource = dataSourceOf(this);
    const mysql = isMysql(dataSource);
    if (guardedDrivers.has(dataSource.driver) && query.queryType !== 'insert') {
      if (holdsRounded(query)) statement = withMarks(statement, query, mysql);
      else if (mysql || readsOpaqueIds(query)) statement = withKnownMarks(statement, query, mysql);
    }
    return nameColumns.call(this, statement);
  };
}

/** Apps send the same few statements again and again, so each is searched only once. */
function withKnownMarks(statement: string, query: QueryExpressionMap, mysql: boolean): string {
  const entities = query.aliases.map((alias) => alias.hasMetadata && alias.metadata);
  const kept = recent.get(statement);
  const isSame =
    kept?.entities.length === entities.length &&
    entities.every((it, at) => it === kept.entities[at]);
  if (isSame) return kept.marked;
  const marked = withMarks(statement, query, mysql);
  if (recent.size === MOST_KEPT) recent.clear();
  if (statement.length <= LONGEST_KEPT) recent.set(statement, { entities, marked });
  return marked;
}

function withMarks(statement: string, query: QueryExpressionMap, mysql: boolean): string {
  // A subquery's own builder has marked its parameters already.
  const unmarked = statement.replace(MARKED, (marked) => '0'.repeat(marked.length));
  const code = codeOf(unmarked, mysql);
  let result = '';
  let copied = 0;
  for (const { column, start, end, asText } of comparisonsIn(statement, code, query)) {
    if (asText) refuseOpaqueAsText(column);
    const mark = !asText && markFor(column, query);
    if (!mark) continue;
    for (const { 0: value, index } of code.slice(start, end).matchAll(VALUE)) {
      const at = start + index;
      const text = statement.slice(at, at + value.length);
      result += statement.slice(copied, at);
      // MySQL would compare a quoted ID as a double once others in its list are bare digits.
      result += text[0] === ':' ? `/*${mark}*/${text}` : text.replace(QUOTED_DIGITS, '$2');
      copied = at + value.length;
    }
  }
  return result + statement.slice(copied);
}

function markFor(column: ColumnMetadata, query: QueryExpressionMap): Mark | undefined {
  const type = specOf(column.transformer)?.type;
  if (type) return isOpaque(type) ? `OPAQUE${opaqueKinds.indexOf(type)}` : 'ID';
  return holdsFractions(column) && holdsRounded(query) ? 'FRACTION' : undefined;
}

/** A search of the digits would find nothing for opaque text, and would let a client guess IDs. */
function refuseOpaqueAsText({ transformer }: ColumnMetadata): void {
  const spec = specOf(transformer);
  if (!isOpaque(spec?.type)) return;
  throw new SnowflakeError(
    'INVALID_ID',
    `${spec.owner} is an opaque ID, so it cannot be searched as text. Compare it with a whole ID, ` +
      'with no cast and no LIKE.',
  );
}

function holdsRounded({ parameters }: QueryExpressionMap): boolean {
  for (const name in parameters) if (someValue(parameters[name], isRounded)) return true;
  return false;
}
