import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { describeEachMysql } from '../../support/describe-with.js';
import { useMysqlSchemas } from '../../support/schemas.js';
import { IS_LONG, migrate, plan, quoted, resultsOf, runAndDie, schemaOf } from './database.js';
import { binaryUuid, comparable, counter, type KeyKind, textUuid } from './shop.js';

const ODD = [
  '',
  'Ab',
  ' x',
  '"',
  "'",
  '`',
  '\nx',
  '\\',
  '\\g',
  '.é',
  ';',
  '?',
  '-- x',
  '/*',
  '#',
  '$&',
  '%',
];
const RULES = [
  '',
  'ON DELETE CASCADE',
  'ON UPDATE CASCADE ON DELETE SET NULL',
  'ON DELETE RESTRICT',
  'ON UPDATE NO ACTION',
];
const COMMENTS = [
  '',
  "it''s; DROP TABLE t0; --",
  '\\\\"` DEFAULT 1, é\\r\\n  x',
  ' AUTO_INCREMENT',
];

const anyReference = fc.record({
  suffix: fc.constantFrom(...ODD),
  target: fc.nat(),
  form: fc.constantFrom('plain', 'named', 'composite', 'undeclared'),
  rule: fc.constantFrom(...RULES),
  index: fc.constantFrom('', 'INDEX', 'UNIQUE'),
  comment: fc.constantFrom(...COMMENTS),
  hasView: fc.boolean(),
});
const anyTable = fc.record({
  suffix: fc.constantFrom(...ODD),
  /** Whether its key is also a reference to the table before it. */
  sharesKey: fc.boolean(),
  hasTrigger: fc.boolean(),
  rows: fc.integer({ min: 0, max: 6 }),
  references: fc.array(anyReference, { maxLength: 3 }),
});
type Tables = typeof anyTable extends fc.Arbitrary<infer Table> ? Table[] : never;

/** The SQL of a schema with its rows, and queries whose results no step may change. */
function build(tables: Tables, { type, maker, value, legacy }: KeyKind) {
  const rawNames = tables.map(({ suffix }, at) => `t${at}${suffix}`);
  const names = rawNames.map(quoted);
  const shares = (at: number) => at > 0 && tables[at].sharesKey;
  const [statements, triggers, probes, include]: string[][] = [[], [], [], []];

  tables.forEach(({ rows, references, hasTrigger, suffix }, at) => {
    const columns = [
      `id ${type} ${shares(at) ? '' : maker} PRIMARY KEY, n int, fired int DEFAULT 0, UNIQUE pair (n, id)`,
      "touched datetime DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP",
      ...references.map(
        (it, place) =>
          `${quoted(`r${place}${it.suffix}`)} ${type} COMMENT '${it.comment}', n${place} int`,
      ),
      ...(shares(at) ? [`FOREIGN KEY (id) REFERENCES ${names[at - 1]} (id)`] : []),
      ...(legacy && !shares(at) ? [`legacy_id ${legacy} UNIQUE`] : []),
    ];
    statements.push(`CREATE TABLE ${names[at]} (${columns.join(', ')})`);
    if (shares(at)) {
      statements.push(
        `INSERT INTO ${names[at]} (id, n) SELECT id, n FROM ${names[at - 1]} WHERE n <= ${rows}`,
      );
      probes.push(
        `SELECT a.n, b.n AS other FROM ${names[at]} a JOIN ${names[at - 1]} b USING (id) ORDER BY 1`,
      );
    }
    for (let n = 1; n <= rows && !shares(at); n++) {
      statements.push(`INSERT INTO ${names[at]} (id, n) VALUES (${value(10 * at + n)}, ${n})`);
    }
    if (hasTrigger) {
      triggers.push(
        `CREATE TRIGGER ${quoted(`g${at}${suffix}`)} BEFORE UPDATE ON ${names[at]} FOR EACH ROW BEGIN SET NEW.fired = 1; END`,
      );
    }
    probes.push(`SELECT n, fired, touched FROM ${names[at]} ORDER BY n`);
  });

  tables.forEach(({ references }, at) => {
    references.forEach(({ suffix, target, form, rule, index, hasView }, place) => {
      const [from, to, column] = [
        names[at],
        names[target % tables.length],
        quoted(`r${place}${suffix}`),
      ];
      statements.push(
        `UPDATE ${from} a JOIN ${to} b ON b.n = a.n + 1 SET a.${column} = b.id, a.n${place} = b.n, a.touched = a.touched`,
      );
      if (index)
        statements.push(
          `ALTER TABLE ${from} ADD ${index} ${quoted(`i${place}${suffix}`)} (${column})`,
        );
      const key = {
        plain: `FOREIGN KEY (${column}) REFERENCES ${to} (id)`,
        named: `CONSTRAINT ${quoted(`k${at}_${place}${suffix}`)} FOREIGN KEY (${column}) REFERENCES ${to} (id)`,
        composite: `FOREIGN KEY (n${place}, ${column}) REFERENCES ${to} (n, id)`,
        undeclared: undefined,
      }[form];
      if (key) statements.push(`ALTER TABLE ${from} ADD ${key} ${rule}`);
      else include.push(`${rawNames[at]}.r${place}${suffix}`);
      const join = `SELECT a.n, b.n AS other FROM ${from} a LEFT JOIN ${to} b ON b.id = a.${column}`;
      if (hasView) statements.push(`CREATE VIEW v${at}_${place} AS ${join}`);
      probes.push(`${hasView ? `SELECT * FROM v${at}_${place}` : join} ORDER BY 1`);
    });
  });
  const named = rawNames.filter((_, at) => !shares(at));
  return { sql: [...statements, ...triggers].join(';\n'), probes, include, named };
}

describeEachMysql('seeded schemas with odd names', (program) => {
  const { database } = useMysqlSchemas(program);
  const KINDS = {
    widen: ['int', 'int unsigned', 'smallint', 'mediumint unsigned'].map((it) => counter(it)),
    rekey: [
      ...['varchar(36)', 'char(36)', ...(program === 'mariadb-server' ? ['uuid'] : [])].map((it) =>
        textUuid(it),
      ),
      binaryUuid,
    ],
  };

  it.each(['widen', 'rekey'] as const)(
    '%s, killed and continued, ends as if the keys had always been bigint',
    async (step) => {
      const property = fc.asyncProperty(
        fc.array(anyTable, { minLength: 1, maxLength: 4 }),
        fc.constantFrom(...KINDS[step]),
        fc.nat({ max: 99 }),
        async (tables, kind, percent) => {
          const { sql, probes, include, named } = build(tables, kind);
          const url = await database(sql);
          const before = await resultsOf(url, probes);
          const { statements } = await plan(url, step, named, { include });
          const cleanUp = statements.findLastIndex((it) => it.includes('DROP TABLE snowflake_id'));
          await runAndDie(url, statements.slice(0, (cleanUp * percent) / 100));
          await migrate(url, step, named, { include });
          if (step === 'widen') await migrate(url, 'switch', named, { include });

          const bigint = counter(kind.type.includes('unsigned') ? 'bigint unsigned' : 'bigint', '');
          const twin = await database(
            build(tables, { ...bigint, legacy: step === 'rekey' ? kind.type : undefined }).sql,
          );
          expect(comparable(await schemaOf(url))).toBe(comparable(await schemaOf(twin)));
          expect(await resultsOf(url, probes)).toEqual(before);
        },
      );
      await fc.assert(property, { seed: 21, numRuns: IS_LONG ? 100 : 8, endOnFailure: true });
    },
    900_000,
  );
});
