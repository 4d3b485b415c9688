// The time of one reply of 1,000 rows over loopback, with two IDs in each row.
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import Hashids from 'hashids';
import { Opaque } from 'nestjs-snowflake-id/class-validator';
import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { IDS } from './formats-calls.js';
import { type Candidate, type Candidates, compare } from './harness.js';

const REQUESTS = 30;
const secret = 'a secret for the benchmark, and nothing else';
const OrderId = opaqueId({ prefix: 'ord', secret });
const CustomerId = opaqueId({ prefix: 'cus', secret });
const hashids = new Hashids(secret);

const ROWS = IDS.slice(0, 1000).map((id, index) => ({
  id,
  customerId: id - 4194304n,
  reference: `Order ${index}`,
  status: 'paid',
  totalCents: index * 13,
  createdAt: new Date(1720010330538 + index).toISOString(),
}));

class OrderReply {
  @Opaque(OrderId) id!: bigint;
  @Opaque(CustomerId) customerId!: bigint;
}

export const candidates: Candidates = {
  'plain IDs': () => serve((row) => row),
  '@Opaque': () => serve((row) => Object.assign(new OrderReply(), row)),
  'encode()': () =>
    serve((row) => ({
      ...row,
      id: OrderId.encode(row.id),
      customerId: CustomerId.encode(row.customerId),
    })),
  hashids: () =>
    serve((row) => ({
      ...row,
      id: hashids.encode(row.id),
      customerId: hashids.encode(row.customerId),
    })),
};

export async function compareReplies(): Promise<void> {
  await compare({
    title: 'Opaque IDs: a reply of 1,000 rows on Express',
    unit: 'µs',
    module: import.meta.url,
    names: Object.keys(candidates),
  });
}

async function serve(toReply: (row: (typeof ROWS)[number]) => object): Promise<Candidate> {
  @Controller()
  class Orders {
    @Get() list(): object[] {
      return ROWS.map(toReply);
    }
  }
  @Module({ imports: [SnowflakeTestingModule.forRoot()], controllers: [Orders] })
  class App {}
  const app = await NestFactory.create(App, { logger: false, forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  return {
    async round() {
      const start = performance.now();
      for (let count = 0; count < REQUESTS; count++) {
        const response = await fetch(url);
        if (!response.ok) throw new Error(`The reply has status ${response.status}.`);
        await response.arrayBuffer();
      }
      return { value: ((performance.now() - start) * 1000) / REQUESTS };
    },
    close: () => app.close(),
  };
}
