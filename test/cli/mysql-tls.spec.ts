import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { describeEachMysql } from '../support/describe-with.js';
import { mysqlQuery, type MysqlServer, startMysql } from '../support/mysql.js';
import { run } from './run.js';

describeEachMysql('ssl-mode in the URL', (program) => {
  const keys = mkdtempSync(join(tmpdir(), 'snowflake-tls-'));
  const [cert, key] = ['cert', 'key'].map((name) => join(keys, name));
  let server: MysqlServer;

  beforeAll(async () => {
    const certify = 'req -x509 -nodes -newkey rsa:2048 -keyout key -out cert -subj /CN=another';
    execFileSync('openssl', certify.split(' '), { cwd: keys, stdio: 'ignore' });
    server = await startMysql(program, { 'ssl-cert': cert, 'ssl-key': key });
    await mysqlQuery(
      server.url,
      'CREATE USER app@localhost REQUIRE SSL; GRANT ALL ON app.* TO app@localhost',
    );
  });
  afterAll(() => server.stop().then(() => rmSync(keys, { recursive: true })));

  it.each([
    ['ssl-mode=REQUIRED', 0, /^[^\n]*No worker ID/],
    ['sslMode=required', 0, /No worker ID/],
    ['ssl-mode=VERIFY_CA&ssl-ca=CERT', 0, /No worker ID/],
    ['ssl-mode=DISABLED', 1, /Access denied/],
    ['ssl-mode=VERIFY_CA', 1, /self.signed/],
    ['ssl-mode=VERIFY_IDENTITY&ssl-ca=CERT', 1, /does not match/],
    ['ssl-mode=PREFERRED', 2, /must be one of DISABLED, REQUIRED/],
    ['ssl-ca=missing.pem', 2, /ssl-ca cannot be read/],
    ['sslaccept=strict', 2, /ignore .* "sslaccept".* ssl-mode=/],
    ['useSSL=true', 2, /ignore .* "useSSL"/],
    ['tls=true', 2, /ignore .* "tls"/],
    ['sslcert=', 2, /ignore .* "sslcert"/],
    ['ssl-mode=REQUIRED&ssl-key=CERT', 2, /ignore .* "ssl-key"/],
    ['ssl-mode=DISABLED&sslmode=REQUIRED', 2, /ignore .* "sslmode"/],
    ['ssl-mode=REQUIRED&host=127.0.0.1', 2, /ignore .* "host"/],
    ['ssl=true', 1, /SSL profile must be an object/],
    ['ssl={"rejectUnauthorized":false}', 0, /^[^\n]*No worker ID/],
    ['ssl-mode=REQUIRED&charset=utf8mb4&timezone=Z&connectionLimit=5', 0, /^[^\n]*No worker ID/],
  ])('takes or refuses ?%s', async (parameters, code, message) => {
    const url = `${server.url.replace('root', 'app')}?${parameters.replace('CERT', cert)}`;
    const outcome = await run(['workers', '--store', url]);
    expect(outcome).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });
});
