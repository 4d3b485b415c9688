import { STORE_PROGRAMS, type StoreKind } from '../support/stores.js';
import { describeContract } from './contract.js';

// Postgres has a file of its own, so that `npm test` can include it.
for (const kind of Object.keys(STORE_PROGRAMS) as StoreKind[]) {
  if (kind !== 'postgres') describeContract(kind);
}
