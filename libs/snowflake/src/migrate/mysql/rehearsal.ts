// MySQL cannot undo a change of a table. So a script first makes its changes on empty copies, where
// an error that the schema alone causes does no harm. Temporary tables can have no foreign keys or
// triggers, so the copies are real ones.
import { groupBy, unique } from '../columns.js';
import type { Change } from './changes.js';
import { COPY } from './own-tables.js';
import { literal, quote } from './quote.js';
import type { ForeignKey } from './schema.js';
import { check, FIRST_RUN, guarded, type Paragraph } from './statements.js';
import { createTrigger, type Trigger } from './triggers.js';

/** `clauses` are those of the ALTER TABLE that adds the foreign key. */
type Link = ForeignKey & { clauses: string[] };

export function rehearse(
  changes: Change[],
  links: Link[] = [],
  triggers: Trigger[] = [],
): Paragraph[] {
  const changesOf = groupBy(changes, ({ table }) => table);
  const tables = unique([...changesOf.keys(), ...links.map(({ parent }) => parent)]);
  const copyOf = (table: string): string => COPY + tables.indexOf(table);

  const onEachCopy = tables.map((table) => {
    const copy = copyOf(table);
    const own = triggers.filter((trigger) => trigger.table === table);
    return {
      title: `Rehearse on ${copy}, an empty copy of ${table}.`,
      groups: [
        // CREATE TRIGGER cannot be guarded, so a table with triggers is copied on every run.
        guarded(`CREATE TABLE ${copy} LIKE ${quote(table)}`, own.length > 0 ? '' : FIRST_RUN),
        ...(changesOf.get(table) ?? []).map(({ sql }) => guarded(sql(copy), FIRST_RUN)),
        check(newHashIndexes(table, copy), FIRST_RUN),
        ...own.flatMap((it, at) => createTrigger({ ...it, table: copy, name: `${copy}_${at}` })),
      ],
    };
  });
  const linkCopies = links.map(({ table, parent, clauses: [add, ...others] }) => {
    // Two foreign keys of a database cannot have the same name.
    const unnamed = add
      .replace(/ CONSTRAINT (`[^`]*`)+/, '')
      .replace(/(?<=`\)) REFERENCES (`[^`]*`)+/, ` REFERENCES ${copyOf(parent)}`);
    return guarded(`ALTER TABLE ${copyOf(table)} ${[unnamed, ...others].join(', ')}`, FIRST_RUN);
  });
  return [...onEachCopy, { title: 'Rehearse the foreign keys on the copies.', groups: linkCopies }];
}

/** MySQL refuses a unique index that is too long. MariaDB makes it a hash, which no query uses. */
function newHashIndexes(table: string, copy: string): string {
  const hashIndexesOf = (name: string): string =>
    `FROM information_schema.statistics WHERE table_schema = database() AND table_name = ${literal(name)} AND index_type = 'HASH'`;
  const fault = ` of ${table} would be too long with a bigint, and become a hash index. Shorten it.`;
  return `SELECT concat('The index ', index_name, ${literal(fault)})
    ${hashIndexesOf(copy)}
    AND index_name NOT IN (SELECT index_name ${hashIndexesOf(table)}) LIMIT 1`;
}
