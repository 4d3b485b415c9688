import { TypeOrmModule, type TypeOrmModuleOptions } from '@nestjs/typeorm';
import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import { Column, Entity, type MigrationInterface, type QueryRunner } from 'typeorm';
import { query } from '../support/postgres.js';

@Entity('note')
export class Note {
  @SnowflakeId() id!: string;
  @Column({ default: '' }) text!: string;
}

export class SeedNotes1700000000000 implements MigrationInterface {
  async up(runner: QueryRunner) {
    await runner.query(`CREATE TABLE note (id bigint PRIMARY KEY, text varchar DEFAULT '')`);
    await runner.manager.save(Note, { text: 'seed' });
  }
  async down() {}
}

export const migrating = {
  synchronize: false,
  migrationsRun: true,
  migrations: [SeedNotes1700000000000],
};

export const optionsFor = (url: string | undefined, more: object = {}) =>
  ({
    type: 'postgres',
    url,
    entities: [Note],
    synchronize: true,
    toRetry: () => false,
    ...more,
  }) as TypeOrmModuleOptions;

export const typeOrm = (url: string | undefined, more?: object) =>
  TypeOrmModule.forRoot(optionsFor(url, more));

export async function hasLeaseTable(url: string) {
  const [{ found }] = await query(url, `SELECT to_regclass('snowflake_id.leases') AS found`);
  return found !== null;
}
