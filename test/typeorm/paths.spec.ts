import { afterAll, beforeAll, beforeEach, describe, it } from '@jest/globals';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { useGenerator } from 'nestjs-snowflake-id/typeorm';
import { DataSource } from 'typeorm';
import { describeWith } from '../support/describe-with.js';
import { usePostgres } from './apps.js';
import type { Context } from './case.js';
import { conflicts } from './cases/conflicts.js';
import { failures } from './cases/failures.js';
import { inserts } from './cases/inserts.js';
import { models } from './cases/models.js';
import { periods } from './cases/periods.js';
import { reads } from './cases/reads.js';
import { updates } from './cases/updates.js';
import { defineEntities } from './entities.js';

describeWith('postgresql')('TypeORM on Postgres', () => {
  const server = usePostgres();

  describe.each(['string', 'bigint'] as const)('with %s properties', (type) => {
    let context: Context;

    beforeAll(async () => {
      const url = await server().createDatabase();
      const entities = defineEntities(type);
      const dataSource = await new DataSource({
        type: 'postgres',
        url,
        entities: Object.values(entities),
        synchronize: true,
        cache: true,
      }).initialize();
      const generator = await createGenerator({ store: postgresStore({ connectionString: url }) });
      useGenerator(generator, dataSource);
      const queries: string[] = [];
      dataSource.logger.logQuery = (sql) => void queries.push(sql);
      const [own, other] = type === 'string' ? [String, BigInt] : [BigInt, String];

      context = {
        ...entities,
        type,
        dataSource,
        db: dataSource.manager,
        generator,
        own,
        other,
        async stored(sql) {
          const rows: object[] = await dataSource.query(sql);
          return rows.map((row) => Object.values(row)[0]).map((id) => id && own(id));
        },
        async queriesOf(action) {
          queries.length = 0;
          await action();
          return [...queries];
        },
      };
    });

    beforeEach(async () => {
      const stored = context.dataSource.entityMetadatas.filter((it) => it.tableType !== 'view');
      const tables = new Set(stored.map((it) => `"${it.tableName}"`));
      await context.db.query(`TRUNCATE ${[...tables].join()}`);
    });

    afterAll(async () => {
      await context.generator.close();
      await context.dataSource.destroy();
    });

    describe.each(
      Object.entries({ inserts, failures, conflicts, models, reads, updates, periods }),
    )('%s', (_, cases) => {
      it.each(Object.keys(cases))('%s', (name) => cases[name](context));
    });
  });
});
