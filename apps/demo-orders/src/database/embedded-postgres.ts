import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Extensions, PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { lockDirectory } from './lock-directory.js';

export interface EmbeddedPostgresOptions {
  dataDir: string;
  extensions?: Extensions;
}

export interface EmbeddedPostgres {
  /** Takes one connection at a time: PGlite has a single session. */
  url: string;
  close(): Promise<void>;
}

/** Runs PGlite in this process, behind a free loopback port that the `pg` driver can use. */
export async function startEmbeddedPostgres({
  dataDir,
  extensions,
}: EmbeddedPostgresOptions): Promise<EmbeddedPostgres> {
  const unlock = await lockDirectory(dataDir);
  try {
    const cluster = join(dataDir, 'postgres');
    if (!existsSync(cluster)) await createCluster(cluster);
    const db = await PGlite.create(cluster, { extensions });
    const server = new PGLiteSocketServer({ db, host: '127.0.0.1', port: 0, maxConnections: 1 });
    await server.start();
    return {
      url: `postgres://postgres@${server.getServerConn()}/postgres?sslmode=disable`,
      async close(): Promise<void> {
        await server.stop();
        await db.close();
        unlock();
      },
    };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** Builds it under another name, so that an interrupted first start leaves no broken cluster. */
async function createCluster(path: string): Promise<void> {
  const draft = `${path}.new`;
  await rm(draft, { recursive: true, force: true });
  const db = await PGlite.create(draft);
  await db.close();
  await rename(draft, path);
}
