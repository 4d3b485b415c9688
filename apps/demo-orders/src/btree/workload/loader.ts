import { createHistogram } from 'node:perf_hooks';
import type pg from 'pg';
import { explain } from '../database/explain.js';

export const BATCH_ROWS = 1000;

/** Inserts batches, and adds up what they cost. */
export class Loader {
  /** Time spent waiting for the database. */
  databaseMs = 0;
  walBytes = 0;
  fullPageImages = 0;
  private readonly latencyMicros = createHistogram();

  constructor(
    private readonly clients: pg.Client[],
    private readonly statement: string,
  ) {}

  /** Sends one batch for each writer at once. Writers that share a connection take turns. */
  async insertRound(batches: string[][]): Promise<void> {
    const start = performance.now();
    await Promise.all(
      this.clients.map(async (client, first) => {
        for (let writer = first; writer < batches.length; writer += this.clients.length) {
          await this.insert(client, batches[writer]);
        }
      }),
    );
    this.databaseMs += performance.now() - start;
  }

  latencyMs(percentile: number): number {
    return this.latencyMicros.percentile(percentile) / 1000;
  }

  private async insert(client: pg.Client, batch: string[]): Promise<void> {
    const start = performance.now();
    const { Plan } = await explain(client, this.statement, batch);
    this.latencyMicros.record(Math.ceil((performance.now() - start) * 1000));
    this.walBytes += Plan['WAL Bytes'];
    this.fullPageImages += Plan['WAL FPI'];
  }
}
