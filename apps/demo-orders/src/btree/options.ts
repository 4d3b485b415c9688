import { Command, InvalidArgumentError, Option } from 'commander';

export interface Options {
  rows: number;
  writers: number[];
  repeats: number;
  out: string;
}

const MAX_ROWS = 1_000_000_000;
const MAX_WRITERS = 64;
const MAX_REPEATS = 100;
const COUNT = /^(\d+|\d{1,3}(?:[,_]\d{3})+)([km]?)$/;
const MULTIPLIERS: Record<string, number> = { '': 1, k: 1_000, m: 1_000_000 };

function parseCount(text: string, max: number): number {
  const [, digits = '0', suffix = ''] = COUNT.exec(text.trim().toLowerCase()) ?? [];
  const count = Number(digits.replaceAll(/[,_]/g, '')) * MULTIPLIERS[suffix];
  if (count >= 1 && count <= max) return count;
  throw new InvalidArgumentError(`Give a whole number from 1 to ${max.toLocaleString('en')}.`);
}

function parseWriters(text: string): number[] {
  const counts = text.split(',').map((count) => parseCount(count, MAX_WRITERS));
  return [...new Set(counts)].sort((a, b) => a - b);
}

/** Exits with a message if the arguments are wrong. */
export function parseOptions(argv: string[]): Options {
  return new Command('npm run bench:btree --')
    .description(
      'Measures what each kind of primary key costs in Postgres: on DATABASE_URL, in a scratch ' +
        'schema that is removed afterwards, or else on an embedded database.',
    )
    .option(
      '--rows <count>',
      'rows in each table, such as 500k or 10m',
      (text) => parseCount(text, MAX_ROWS),
      100_000,
    )
    .addOption(
      new Option('--writers <counts>', 'numbers of concurrent writers to compare')
        .argParser(parseWriters)
        .default([1, 8], '1,8'),
    )
    .option('--repeats <count>', 'runs of each case', (text) => parseCount(text, MAX_REPEATS), 3)
    .option('--out <folder>', 'where the report goes', 'btree-report')
    .showHelpAfterError('Add --help to see the options.')
    .parse(argv)
    .opts<Options>();
}
