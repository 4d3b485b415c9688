import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { NestFactory } from '@nestjs/core';
import { DataSource } from 'typeorm';
import { ROOT } from '../../cli/run.js';
import { SERVERS, useDatabases } from '../../support/databases.js';
import { describeWith } from '../../support/describe-with.js';
import { useCleanUp } from '../../support/fixtures.js';
import { testLibrary } from './library/own-tests.js';
import { follow, forServer, patched, rowsOf } from './page.js';

const keyOf = (name: string, kind: string) => `
 export class ${name} {
-  @PrimaryGeneratedColumn('uuid') id!: string;
+  @SnowflakeId({ opaque: ${kind}, default: () => 'snowflake_id.next_id()' }) id!: string; // Postgres
+  @SnowflakeId({ opaque: ${kind} }) id!: string; // MySQL
+  @Column(LEGACY) legacyId!: string | null;
`;

/** All that changes in the app, as the guide says. */
const CHANGES = {
  'entities.ts': `
+import { opaqueId } from 'nestjs-snowflake-id/opaque';
+import { snowflakeColumn, SnowflakeId } from 'nestjs-snowflake-id/typeorm';
+const secret = '0123456789abcdef0123456789abcdef';
+export const UserId = opaqueId({ prefix: 'usr', secret });
+export const DocumentId = opaqueId({ prefix: 'doc', secret });
+const LEGACY = { ...UUID, name: 'legacy_id', nullable: true, unique: true };
${keyOf('User', 'UserId')}${keyOf('Document', 'DocumentId')}
-  @Column() ownerId!: string;
+  @Column(snowflakeColumn()) ownerId!: string;
`,
  'validators.ts': `
+import { ParseSnowflakePipe } from 'nestjs-snowflake-id';
+import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';
+import { DocumentId, UserId } from './entities.js';

-export const documentIdPipe = new ParseUUIDPipe();
+export const documentIdPipe = new ParseSnowflakePipe({ opaque: DocumentId });

-  @IsUUID() id!: string;
+  @IsSnowflakeId({ opaque: UserId }) id!: string;
`,
  'app.ts': `
+import { SnowflakeModule } from 'nestjs-snowflake-id';

     imports: [
+      SnowflakeModule.forRoot(),
`,
};

const cleanUp = useCleanUp();

async function start(database: any, changes: Record<string, string>) {
  mkdirSync(join(ROOT, 'build'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, 'build/library-'));
  cleanUp(() => rmSync(folder, { recursive: true }));
  cpSync(join(ROOT, 'test/migrate/guide/library'), folder, { recursive: true });
  const uuid = database.type === 'mysql' ? "{ type: 'varchar', length: 36 }" : "{ type: 'uuid' }";
  for (const [name, diff] of Object.entries(changes)) {
    const file = join(folder, name);
    const change = forServer(database.url, diff.slice(1)).replace('UUID,', `${uuid},`);
    writeFileSync(file, patched(readFileSync(file, 'utf8'), change));
  }
  const { rootModule } = await import(join(folder, 'app.ts'));
  const app = await NestFactory.create(rootModule({ ...database, retryAttempts: 0 }), {
    logger: false,
    abortOnError: false,
    forceCloseConnections: true,
  });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  const replies: string[] = [];
  async function send(method: string, path: string, token = '', body?: object) {
    const headers = { token, 'content-type': 'application/json' };
    const reply = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    replies.push(await reply.text());
    return { status: reply.status, body: JSON.parse(replies.at(-1)!) };
  }
  return { app, send, replies };
}

for (const { program, dialects } of SERVERS) {
  describeWith(program)(`an app with UUID keys, tokens and nested DTOs, on ${program}`, () => {
    const createDatabase = useDatabases(program);

    it('passes its own tests before and after it moves to opaque keys', async () => {
      const url = await createDatabase();
      const database = {
        type: dialects[0],
        url,
        uuidExtension: 'pgcrypto',
        installExtensions: false,
      };
      const before = await start({ ...database, synchronize: true }, {});
      await testLibrary(before.send, 'first', []).finally(() => before.app.close());

      await follow('1. Install', url);
      await follow('From a UUID key', url, (commands) =>
        commands.replace('orders, items', 'users, documents').replace('orders', 'users documents'),
      );

      const { app, send, replies } = await start(database, CHANGES);
      cleanUp(() => app.close());
      await testLibrary(send, 'second', ['first']);
      expect((await app.get(DataSource).driver.createSchemaBuilder().log()).upQueries).toEqual([]);

      const plain = await rowsOf(
        url,
        "SELECT concat(id, '') AS id FROM users UNION SELECT concat(id, '') FROM documents",
      );
      expect(plain.map(({ id }) => id.length)).toEqual([19, 19, 19, 19, 19, 19]);
      for (const { id } of plain) expect(replies.join()).not.toContain(id);
    });
  });
}
