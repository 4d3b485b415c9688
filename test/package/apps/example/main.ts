import { NestFactory } from '@nestjs/core';
import { DataSource } from 'typeorm';
import { AppModule, Order, Receipts } from './example.js';

async function main() {
  const app = await NestFactory.create(AppModule, { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  const invoices = `${await app.getUrl()}/invoices`;

  const order = await app.get(DataSource).manager.save(new Order());
  const receipt = app.get(Receipts).number();
  const created = (await (await fetch(invoices, { method: 'POST' })).json()) as { id: string };
  const fetched = await (await fetch(`${invoices}/${created.id}`)).json();
  const sql = `SELECT array_agg(jsonb_build_object('id', id)) AS orders FROM "order"`;
  const [{ orders }] = await app.get(DataSource).query(sql);

  await app.close();
  console.log(JSON.stringify({ order, receipt, created, fetched, orders }));
}

void main();
