import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from '@jest/globals';
import { useDatabases } from '../support/databases.js';
import { describeWith } from '../support/describe-with.js';

const APP = fileURLToPath(new URL('traced-app.cjs', import.meta.url));

describeWith('postgresql')("beside OpenTelemetry's instrumentations of pg and TypeORM", () => {
  const createDatabase = useDatabases('postgresql');

  it('assigns and guards IDs, and both still make their spans', async () => {
    const { stdout } = await promisify(execFile)(process.execPath, [APP, await createDatabase()]);
    const { kept, inJson, refusal, spans } = JSON.parse(stdout);
    expect(kept).toMatch(/^\d{19}$/);
    expect({ inJson, refusal }).toEqual({ inJson: [kept], refusal: 'ROUNDED_ID' });
    for (const span of [/instrumentation-pg .*INSERT/, /instrumentation-typeorm delete/]) {
      expect(spans).toContainEqual(expect.stringMatching(span));
    }
  });
});
