import { createRequire } from 'node:module';
import * as esm from 'nestjs-snowflake-id/core';

const cjs = createRequire(import.meta.url)('nestjs-snowflake-id/core');
const options = { workerId: 3, stateDir: 'state' };

async function refusal(holding, asking) {
  const holder = await holding.createGenerator(options);
  const error = await asking.createGenerator(options).catch((reason) => reason);
  await holder.close();
  return { code: error.code, recognised: error instanceof holding.SnowflakeError };
}

const twoCopies = esm.createGenerator !== cjs.createGenerator;
const refusals = [await refusal(esm, cjs), await refusal(cjs, esm)];
console.log(JSON.stringify({ twoCopies, refusals }));
