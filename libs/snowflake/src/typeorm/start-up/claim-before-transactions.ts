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
      // The ping must not queue for a connection behind the transactions that wait for its reply.
      if (generator.status().state === 'idle') await queryRunner.connect();
      await generator.beforeTransaction(() => queryRunner.query('SELECT 1'));
    } catch {
      // No generator fits, or the database is down. The statement that needs either one says so.
    }
  }
}

/** Lets a lazy generator claim its worker ID before each transaction of this DataSource begins. */
export function claimBeforeTransactions(dataSource: DataSource): void {
  const { subscribers } = dataSource;
  if (subscribers.some((it) => it instanceof LazyClaimSubscriber)) return;
  subscribers.push(new LazyClaimSubscriber(dataSource));
}
