import { createRequire } from 'node:module';
import { Argument, Command, Option } from 'commander';
import { layoutOf } from '../generator/options.js';
import { layouts } from '../id/layouts.js';
import { appOptions } from './app-options.js';
import { decode } from './decode.js';
import { generate, type GenerateOptions } from './generate.js';
import type { MigrateOptions } from './migrate.js';
import { readLayout, readWholeNumber } from './option-values.js';
import type { Format } from './output.js';
import { range } from './range.js';
import { sql, type SqlOptions } from './sql.js';
import { STORE_URLS, type StoreOptions } from './store.js';
import { workers } from './workers.js';

const { version } = createRequire(import.meta.url)('nestjs-snowflake-id/package.json');

export function createProgram(): Command {
  const presets = Object.keys(layouts).join(', ');
  const program = new Command('snowflake-id')
    .description('Read, make and look up Snowflake IDs.')
    .version(version)
    .option('--layout <layout>', `${presets}, or JSON (default: twitter)`, readLayout)
    .option('--epoch <time>', "replaces the layout's epoch: Unix ms or ISO 8601")
    .option('--json', 'print one JSON object a line')
    .configureHelp({ showGlobalOptions: true })
    // Commander quotes a mistyped option whole, with the password of a URL in it.
    .configureOutput({ outputError: (text, write) => write(text.replace(/:\/\/[^\n]*/g, '://…')) })
    .exitOverride();

  function format(): Format {
    const { json = false, ...flags } = program.opts();
    return { layout: layoutOf(appOptions(flags)), json };
  }

  program
    .command('decode')
    .description('show when and by which worker IDs were made')
    .argument(
      '[ids...]',
      'decimal or opaque IDs, or links (default: one a line from standard input)',
    )
    .option('--column <name>', 'read standard input as CSV, and decode this column')
    .addHelpText('after', '\nOpaque IDs need their secret in SNOWFLAKE_OPAQUE_SECRET.')
    .action((ids: string[], { column }: { column?: string }) => decode(ids, format(), column));

  program
    .command('range')
    .description('print the lowest and the highest ID of a period')
    .requiredOption('--from <time>', 'first instant: 2024-07-03T12:38:50Z, or Unix ms')
    .requiredOption('--to <time>', 'last instant; a date alone is its midnight, in UTC')
    .action(({ from, to }: { from: string; to: string }) => range([from, to], format()));

  withStoreOptions(program.command('generate'))
    .description('print new IDs, under a lease or a fixed worker ID')
    .option('-n, --count <number>', 'how many IDs', readWholeNumber, 1)
    .option('--worker-id <number>', 'claim this worker ID (default: any free one)', readWholeNumber)
    .addOption(datacenterOption())
    .action((options: GenerateOptions) => generate({ ...program.opts(), ...options }));

  withStoreOptions(program.command('workers'))
    .description('list who holds which worker ID, and until when')
    .action((options: StoreOptions) => workers(options, format()));

  program
    .command('sql')
    .description("print the lease table's DDL and Postgres functions for the layout")
    .option('--next-id', 'print the set-up of the column default snowflake_id.next_id() instead')
    .addOption(
      new Option('--mysql', 'print the lease table for MySQL or MariaDB instead').conflicts(
        'nextId',
      ),
    )
    .option('--worker-id <number>', 'its worker ID (default: the highest)', readWholeNumber)
    .addOption(datacenterOption())
    .option('--namespace <name>', 'the namespace of its lease')
    .action((options: SqlOptions) => sql({ ...program.opts(), ...options }, format()));

  program
    .command('migrate')
    .description('print the SQL that moves tables to Snowflake keys')
    .addArgument(new Argument('<step>').choices(['widen', 'switch', 'rekey']))
    .argument('<tables...>', 'named as in SQL')
    .option('--store <url>', 'postgres://… or mysql://… (default: DATABASE_URL)')
    .option(
      '--include <table.column>',
      'a reference that has no foreign key; can be repeated',
      (column: string, earlier?: string[]) => [...(earlier ?? []), column],
    )
    .option('--time-column <column>', 'for rekey: when each row was made')
    .option('--time-zone <zone>', 'for rekey: the zone of a time column that has none')
    .action(async (step: MigrateOptions['step'], tables: string[], options: object) => {
      // The planners are large, and would slow the start of every other command.
      const { migrate } = await import('./migrate.js');
      await migrate({ ...options, step, tables }, format());
    });

  return program;
}

function withStoreOptions(command: Command): Command {
  return command
    .option('--store <url>', `${STORE_URLS} (default: DATABASE_URL)`)
    .addOption(
      new Option('--state-dir <path>', 'use the local store in this directory').conflicts('store'),
    )
    .option('--namespace <name>', 'the namespace of the leases');
}

function datacenterOption(): Option {
  const meaning = 'with no --layout, selects twitterDatacenter';
  return new Option('--datacenter-id <number>', meaning).argParser(readWholeNumber);
}
