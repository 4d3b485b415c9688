import type { DataSource, EntitySubscriberInterface, TransactionStartEvent } from 'typeorm';
import type { Generator } from '../../generator/generator.js';
import { findIdSource } from './find-generator.js';

class LazyClaimSubscriber implements EntitySubscriberInterface {
  constructor(private readonly dataSource: DataSource) {}

  async beforeTransactionStart({ queryRunner }: TransactionStartEvent): Promise<void> {
    // A nested transaction already holds its connection, so waiting would not help the claim.
    if (Reflect.get(queryRunner, 'transactionDepth') > 0) return;
    try {
      const generator = findIdSource(this.dataSource)?.started as Generator | undefined;
      // A user's mock of the generator may lack this method.
      if (!generator?.beforeTransaction) return;
      // Connect first. Otherwise the `SELECT 1` could queue for a connection that is held by
      // transactions which are waiting for that very query.
      if (generator.status().state === 'idle') await queryRunner.connect();
      await generator.beforeTransaction(() => queryRunner.query('SELECT 1'));
    } catch {
      // There is no generator, or the database is down. A later statement will report that.
    }
  }
}

/** Lets a lazy generator claim its worker ID before each transaction of this DataSource begins. */
export function claimBeforeTransactions(dataSource: DataSource): void {
  const { subscribers } = dataSource;
  if (subscribers.some((it) => it instanceof LazyClaimSubscriber)) return;
  subscribers.push(new LazyClaimSubscriber(dataSource));
}
