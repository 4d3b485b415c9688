import { snowflakeConfig } from 'nestjs-snowflake-id';
import { nextIdSql } from 'nestjs-snowflake-id/postgres';
import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Gives an ID to rows that do not come through the app, such as a fix in psql. */
export class DefaultIds1798903800000 implements MigrationInterface {
  async up(queryRunner: QueryRunner): Promise<void> {
    const config = snowflakeConfig();
    // This layout has one worker ID, and the app needs it.
    if (config.layout === 'mastodon') return;
    await queryRunner.query(nextIdSql({ ...config, workerId: undefined }));
    await queryRunner.query(`
      ALTER TABLE orders ALTER id SET DEFAULT snowflake_id.next_id();
      ALTER TABLE order_items ALTER id SET DEFAULT snowflake_id.next_id();
    `);
  }

  async down(queryRunner: QueryRunner): Promise<void> {
    if (snowflakeConfig().layout === 'mastodon') return;
    await queryRunner.query(`
      ALTER TABLE orders ALTER id DROP DEFAULT;
      ALTER TABLE order_items ALTER id DROP DEFAULT;
      SELECT snowflake_id.remove_next_id();
    `);
  }
}
