import { NestFactory } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import { Entity, PrimaryGeneratedColumn } from 'typeorm';
import { startPostgres } from '../../../test/support/postgres.js';
import { installed } from '../../../test/support/programs.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Input {
  url: string;
  size: number;
}

function app({ url, size }: Input, snowflake: boolean): Candidate {
  const entities = Array.from({ length: size }, (_, index) => {
    const entity = Object.defineProperty(class {}, 'name', { value: `Table${index}` });
    const key = snowflake ? SnowflakeId({ type: 'string' }) : PrimaryGeneratedColumn('uuid');
    key(entity.prototype, 'id');
    Entity()(entity);
    return entity;
  });
  return {
    async round() {
      const database = TypeOrmModule.forRoot({ type: 'postgres', url, entities });
      const imports = snowflake ? [database, SnowflakeModule.forRoot()] : [database];
      const module = { module: class App {}, imports };
      const start = performance.now();
      const context = await NestFactory.createApplicationContext(module, { logger: false });
      const value = performance.now() - start;
      await context.close();
      return { value };
    },
  };
}

export const candidates: Candidates<Input> = {
  'UUID keys, no library': (input) => app(input, false),
  'SnowflakeModule.forRoot()': (input) => app(input, true),
};

export async function run(): Promise<void> {
  if (!installed('postgresql')) return;
  const server = await startPostgres();
  try {
    for (const size of [30, 300]) {
      await compare({
        title: `Start-up of a Nest app with ${size} entities, from loaded code to a leased worker ID`,
        unit: 'ms',
        module: import.meta.url,
        names: Object.keys(candidates),
        input: { url: server.url, size },
      });
    }
  } finally {
    await server.stop();
  }
}
