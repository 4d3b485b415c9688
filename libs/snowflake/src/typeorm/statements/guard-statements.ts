import type { DataSource, QueryRunner } from 'typeorm';
import { isMysql, isPostgres } from '../dialect.js';
import { needsAsking, type Parameters, unquoteIds } from './mysql-parameters.js';
import { Digits } from './parameter-values.js';
import { holdsFractions, largeNumbersAsText, refuseRounded } from './rounded-numbers.js';

type Send = (sql: string, parameters?: Parameters, ...rest: unknown[]) => Promise<unknown>;

/**
 * Judges every statement of this DataSource by its values, however its SQL is spelled. A query
 * builder, `query()` and `stream()` all end in one of these two methods of a query runner.
 */
export function guardStatements(dataSource: DataSource): void {
  const { driver } = dataSource;
  const createRunner = driver.createQueryRunner.bind(driver);
  driver.createQueryRunner = (mode) => guardRunner(createRunner(mode), dataSource);

  const prepare = driver.preparePersistentValue.bind(driver);
  driver.preparePersistentValue = (value: unknown, column): unknown => {
    const prepared: unknown = prepare(value, column);
    const mayBeLarge = typeof prepared === 'number' || Array.isArray(prepared);
    return mayBeLarge && holdsFractions(column) ? largeNumbersAsText(prepared) : prepared;
  };
}

function guardRunner(runner: QueryRunner, dataSource: DataSource): QueryRunner {
  const asksServer = isMysql(dataSource);
  const takesDigits = asksServer || isPostgres(dataSource);
  // Statements that wait for the server's answer. Later ones must not overtake them.
  let waiting = 0;
  let queue: Promise<unknown> | undefined;

  const guard =
    (send: Send): Send =>
    async (sql, parameters, ...rest) => {
      const values = parameters ?? [];
      refuseRounded(Object.values(values));
      if (!takesDigits && Array.isArray(parameters)) parameters = parameters.map(asText);
      const asks = asksServer && !runner.isReleased && needsAsking(sql, values);
      if (!asks && waiting === 0) return send.call(runner, sql, parameters, ...rest);
      const exact = async (): Promise<Parameters | undefined> =>
        asks ? unquoteIds(await runner.connect(), sql, values) : parameters;
      const turn = waiting++ === 0 ? exact() : queue!.then(exact, exact);
      queue = turn;
      return send.call(runner, sql, await turn.finally(() => waiting--), ...rest);
    };

  const methods = runner as unknown as Record<'query' | 'stream', Send>;
  methods.query = guard(methods.query);
  methods.stream = guard(methods.stream);
  return runner;
}

function asText(value: unknown): unknown {
  return value instanceof Digits ? (value.toPostgres() ?? null) : value;
}
