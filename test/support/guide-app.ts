// Runs the source of the app in docs/migrating.md.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { DataSource } from 'typeorm';
import { ROOT } from '../cli/run.js';
import type { Dialect } from './databases.js';
import { useCleanUp } from './fixtures.js';

/** What the page leaves out. */
const IMPORTS = `
import { Body, Controller, Delete, Module, Param, ParseIntPipe, ParseUUIDPipe, Post, Put } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { Column, CreateDateColumn, Entity, EntityManager, JoinColumn, ManyToOne, PrimaryGeneratedColumn } from 'typeorm';
`;

export async function load(source: string) {
  mkdirSync(join(ROOT, 'build'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, 'build/guide-'));
  try {
    writeFileSync(join(folder, 'app.ts'), source);
    return await import(join(folder, 'app.ts'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export type Copy = Awaited<ReturnType<typeof serve>>;

async function serve(app: INestApplication) {
  // A failed request answers with its cause, which the app itself only logs.
  app.useGlobalFilters({
    catch({ code, message }: any, host) {
      host.switchToHttp().getResponse().status(500).json({ code, message });
    },
  });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  const dataSource = app.get(DataSource);

  async function send(method: string, path: string, body = {}) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const reply: any = await response.json();
    if (!response.ok) throw Object.assign(new Error(), reply);
    return reply;
  }
  return {
    dataSource,
    add: async (name: string) => (await send('POST', '/orders', { name })).order.id,
    rename: (id: string, name: string) => send('PUT', `/orders/${id}`, { name }),
    remove: (id: string) => send('DELETE', `/orders/${id}`),
    /** What `migration:generate` would write. */
    drift: async () =>
      (await dataSource.driver.createSchemaBuilder().log()).upQueries.map((it) => it.query),
  };
}

/** Starts copies of the app, which are closed after the test. */
export function useGuideApp() {
  const cleanUp = useCleanUp();
  return async (type: Dialect, url: string, source: string, options = {}) => {
    const settings = JSON.stringify({ type, url, retryAttempts: 0, ...options });
    const { AppModule } = await load(
      IMPORTS + source.replace(/type: 'postgres',\s+url: [\w.]+/, `...${settings}`),
    );
    const app = await NestFactory.create(AppModule, {
      logger: false,
      abortOnError: false,
      forceCloseConnections: true,
    });
    cleanUp(() => app.close());
    return serve(app);
  };
}
