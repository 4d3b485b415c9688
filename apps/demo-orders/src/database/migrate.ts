import { type DataSource, MigrationExecutor } from 'typeorm';

/** TypeORM takes no lock, so copies that start together would all try to create the tables. */
export async function migrate(dataSource: DataSource): Promise<void> {
  // A transaction's own lock cannot outlive it, and works behind PgBouncer too.
  await dataSource.transaction('READ COMMITTED', async (manager) => {
    await manager.query("SELECT pg_advisory_xact_lock(hashtext('demo-orders migrations'))");
    await new MigrationExecutor(dataSource, manager.queryRunner).executePendingMigrations();
  });
}
