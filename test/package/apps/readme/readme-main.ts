import { NestFactory } from '@nestjs/core';
import { DataSource } from 'typeorm';
// The test writes this file from the README.
import { AppModule, Order, Receipts } from './readme.js';

async function main() {
  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
  await app.get(DataSource).synchronize();
  const order = await app.get(DataSource).manager.save(new Order());
  const receipt = app.get(Receipts).number();
  await app.close();
  console.log(JSON.stringify({ order, receipt }));
}

void main();
