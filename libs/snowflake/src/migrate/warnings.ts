// The warnings that every server shares.
import type { TableColumn } from './columns.js';
import { lookAlikes } from './look-alikes.js';
import type { MoveOf } from './request.js';
import { listedColumns } from './text.js';

export const TEXT_ON_MYSQL =
  'The server compares text with a bigint as a floating-point number, so one text matches several new IDs.';

const GUESSABLE = [
  'Unlike UUIDs, plain Snowflake IDs can be guessed. To keep them secret, give each entity an',
  'opaque key with @SnowflakeId({ opaque }), as docs/migrating.md of nestjs-snowflake-id shows.',
  '',
];

/** `couldRefer` says whether a column's type could hold the keys, and would have to change. */
export function sharedWarnings<Column extends TableColumn>(
  { request, moved, all }: MoveOf<Column>,
  couldRefer: (column: Column) => boolean,
): string[] {
  const remedy = request.step === 'switch' ? 'run widen with --include' : 'add --include';
  return [
    ...listedColumns(
      `These columns look like references, but have no foreign key. For each that is one, ${remedy}:`,
      lookAlikes(all, moved, couldRefer),
    ),
    ...(request.step === 'rekey' ? GUESSABLE : []),
  ];
}
