/** Reads one column of a CSV export, for `decode --column`. */
import type { Readable } from 'node:stream';
import { parse } from 'csv-parse/sync';
import { invalidArgument, SnowflakeError } from '../id/error.js';
import { show } from '../id/show.js';
import { LENIENT, readRows } from './csv-rows.js';

/** The header is looked for this far into the input, since a title may stand above it. */
const HEAD = { rows: 20, length: 65_536 };
const DELIMITERS = [',', ';', '\t'];

interface Header {
  delimiter: string;
  /** Counted from 1, as in a spreadsheet. */
  row: number;
  names: string[];
}

/** Yields each row's cell in the column, or an error. The header and the rows above it give ''. */
export async function* readColumn(
  text: Readable,
  name: string,
): AsyncGenerator<(string | SnowflakeError)[]> {
  try {
    let head = '';
    for await (const chunk of text.iterator({ destroyOnReturn: false })) {
      if ((head += chunk).length >= HEAD.length) break;
    }
    const header = findHeader(head, name);
    const index = header.names.findIndex(isNamed(name));
    let row = 0;
    for await (const rows of readRows(prepend(head, text), header.delimiter)) {
      yield rows.map((cells) => (++row <= header.row ? '' : cellAt(index, cells, header)));
    }
  } finally {
    // An input that is still open would keep the command from ending.
    text.destroy();
  }
}

async function* prepend(head: string, rest: Readable): AsyncGenerator<string> {
  yield head;
  yield* rest;
}

function cellAt(index: number, cells: string[], header: Header): string | SnowflakeError {
  if (!cells.slice(header.names.length).some(Boolean)) return cells[index] ?? '';
  // The cells may have shifted, so this column could hold another column's number.
  return new SnowflakeError(
    'INVALID_ID',
    `It has ${cells.length} cells, but the header has ${header.names.length}. Put quotes around a cell that holds ${show(header.delimiter)}.`,
  );
}

/**
 * Tries each delimiter, and takes the first row that has the name as one of its cells. A row of
 * data cannot show the delimiter: `1;0,25` gives two cells with a semicolon or with a comma.
 */
function findHeader(head: string, name: string): Header {
  const rows = DELIMITERS.flatMap((delimiter) =>
    // The head may end inside a quoted cell, which is no error here.
    parse(head, { ...LENIENT, delimiter, to: HEAD.rows, skip_records_with_error: true }).map(
      (names, index): Header => ({ delimiter, row: index + 1, names }),
    ),
  ).sort((a, b) => a.row - b.row || b.names.length - a.names.length);

  const header = rows.find(({ names }) => names.some(isNamed(name)));
  if (header?.names.filter(isNamed(name)).length === 1) return header;
  const firstRow = rows.find(({ names }) => names.some(Boolean))?.names;
  let fault = 'The input is empty, so it has no header.';
  if (header) fault = `Several columns are named ${show(name)}. Rename all but one.`;
  else if (firstRow) {
    const shown = firstRow.slice(0, 30).map(show).join(', ');
    fault = `No header in the first ${HEAD.rows} rows has a column ${show(name)}. The first row has: ${shown}.`;
  }
  throw invalidArgument(`--column: ${fault}`);
}

function isNamed(name: string): (cell: string) => boolean {
  const plain = (text: string): string => text.trim().normalize().toLowerCase();
  return (cell) => plain(cell) === plain(name);
}
