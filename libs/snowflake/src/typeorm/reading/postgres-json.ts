import type { EventEmitter } from 'node:events';
import type { Driver } from 'typeorm';
import { isLargeId, losesDigits, quoteNumbers } from '../../json/parse-json.js';

type Parse = (text: string) => unknown;
type Field = { tableID: number };

export interface PostgresClient {
  /** pg-native has none. All its JSON is then read by the rule for stored JSON. */
  connection?: EventEmitter;
  /** A stand-in for pg, such as an adapter for PGlite, has none. It parses JSON by itself. */
  _types?: { getTypeParser(oid: number, format?: string): Parse };
}

export interface PostgresDriver extends Driver {
  postgres: { types: { arrayParser: { create(text: string, item: Parse): { parse(): unknown } } } };
}

/**
 * The names of pg's own parsers, by the type's OID: json, jsonb and their arrays. A parser with
 * another name is the app's.
 */
const DEFAULT_PARSERS: Record<number, string | undefined> = {
  114: 'bound parse',
  3802: 'bound parse',
  199: 'parseJsonArray',
  3807: 'parseJsonArray',
};

/**
 * For each result, pg asks for one parser for each field, in order. It names only the type, so the
 * fields are taken from the server's description of the result, which says if a table stores them.
 */
export function parsePostgresJson(client: PostgresClient, { postgres }: PostgresDriver): void {
  const types = client._types;
  if (!types) return;
  let fields: Iterator<Field, undefined> | undefined;
  client.connection?.prependListener('rowDescription', (result: { fields: Field[] }) => {
    fields = result.fields.values();
  });
  const parserOf = types.getTypeParser.bind(types);
  types.getTypeParser = (oid, format) => {
    const field = fields?.next().value;
    const parser = parserOf(oid, format);
    if (!(oid in DEFAULT_PARSERS) || parser.name !== DEFAULT_PARSERS[oid]) return parser;
    const rule = field?.tableID === 0 ? isLargeId : losesDigits;
    const parse: Parse = (text) => JSON.parse(quoteNumbers(text, rule));
    if (parser.name !== 'parseJsonArray') return parse;
    return (text) => postgres.types.arrayParser.create(text, parse).parse();
  };
}
