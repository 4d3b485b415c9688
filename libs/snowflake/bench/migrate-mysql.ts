// The time and disk that each step of `snowflake-id migrate` takes on MySQL and MariaDB.
import { execFileSync } from 'node:child_process';
import { readdirSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  MYSQL_SERVERS,
  mysqlClient,
  mysqlQuery,
  type MysqlServer,
  startMysql,
} from '../../../test/support/mysql.js';
import { installed } from '../../../test/support/programs.js';
import { figure, printTable } from './harness.js';

const SIZES = [100_000, 1_000_000];
const MB = 2 ** 20;

/** The tables fit in memory, and the binary log is on, as it is where there are replicas. */
const SETTINGS = { 'innodb-buffer-pool-size': '2G', 'log-bin': 'binlog', 'server-id': 1 };
const REDO_LOG = {
  'mysql-server': { 'innodb-redo-log-capacity': '1G' },
  'mariadb-server': { 'innodb-log-file-size': '1G' },
};

const RANDOM_UUID = `insert(insert(insert(insert(left(sha2(n, 256), 32), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, '-')`;
const PROCEDURES = [
  { type: 'int', maker: 'AUTO_INCREMENT', value: 'n', steps: [['widen'], ['switch']] },
  {
    type: 'varchar(36)',
    maker: '',
    value: RANDOM_UUID,
    steps: [['rekey', '--time-column', 'created_at']],
  },
];

/** Each order has one item. */
function shop({ type, maker, value }: (typeof PROCEDURES)[number], rows: number): string {
  const thousand = Array.from({ length: 1000 }, (_, n) => `(${n})`).join();
  return `SET sql_log_bin = 0, foreign_key_checks = 0;
    CREATE TABLE numbers (k int); INSERT INTO numbers VALUES ${thousand};
    CREATE TABLE orders (id ${type} ${maker} PRIMARY KEY, customer char(32), created_at timestamp NULL);
    CREATE TABLE items (id int AUTO_INCREMENT PRIMARY KEY, order_id ${type} NOT NULL, product char(32));
    INSERT INTO orders SELECT ${value}, left(sha2(n, 256), 32), from_unixtime(1704067200 + n)
    FROM (SELECT 1000 * a.k + b.k + 1 AS n FROM numbers a, numbers b WHERE a.k < ${rows / 1000}) ns ORDER BY 1;
    INSERT INTO items (order_id, product) SELECT id, customer FROM orders ORDER BY created_at;
    ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders (id)`;
}

function bytesOf(folder: string, files: RegExp): number {
  return readdirSync(folder)
    .filter((file) => files.test(file))
    .reduce((sum, file) => sum + statSync(join(folder, file)).size, 0);
}

async function measure({ data }: MysqlServer, url: string, step: string[]): Promise<string[]> {
  const command = ['dist/esm/cli/main.js', 'migrate', ...step, 'orders', '--store', url];
  const script = execFileSync(process.execPath, command, { encoding: 'utf8', stdio: 'pipe' });
  const tables = (): number => bytesOf(join(data, new URL(url).pathname), /^(orders|items)\.ibd$/);
  const binlog = (): number => bytesOf(data, /^binlog\.\d+$/);
  // The server's temporary files have no names, so only the file system can count them.
  const used = (): number => {
    const { blocks, bfree, bsize } = statfsSync(data);
    return (blocks - bfree) * bsize - binlog();
  };

  const [before, logged, atStart] = [tables(), binlog(), used()];
  let peak = atStart;
  const watch = setInterval(() => (peak = Math.max(peak, used())), 50);
  const start = performance.now();
  await mysqlClient(url, script).finally(() => clearInterval(watch));
  const seconds = (performance.now() - start) / 1000;

  const bytes = [before, tables(), peak - atStart, binlog() - logged];
  return [seconds.toFixed(2), ...bytes.map((count) => figure(Math.round(count / MB)))];
}

export async function run(): Promise<void> {
  for (const program of MYSQL_SERVERS.filter((it) => installed(it))) {
    const server = await startMysql(program, { ...SETTINGS, ...REDO_LOG[program] });
    try {
      const rows = [];
      for (const procedure of PROCEDURES) {
        for (const size of SIZES) {
          const url = await server.createDatabase();
          await mysqlQuery(url, shop(procedure, size));
          for (const step of procedure.steps) {
            rows.push([step[0], figure(size), ...(await measure(server, url, step))]);
          }
        }
      }
      const disk = ['MB before', 'MB after', 'extra MB at peak', 'MB of binary log'];
      const title = `snowflake-id migrate on ${program}, on two tables of this many rows each`;
      printTable(title, ['', 'rows', 'seconds', ...disk], rows);
    } finally {
      await server.stop();
    }
  }
}
