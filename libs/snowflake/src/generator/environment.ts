import { invalidOption, type SnowflakeError } from '../id/error.js';
import { show } from '../id/show.js';
import type { SnowflakeOptions } from './options.js';

type Reader = (text: string, variable: string) => unknown;

const asText: Reader = (text) => text;
const asNumberOrText: Reader = (text) => (/^\d+$/.test(text) ? Number(text) : text);

const asNumber: Reader = (text, variable) => {
  if (/^\d+$/.test(text)) return Number(text);
  throw invalid(variable, text, 'a whole number from 0, in plain digits');
};

const asBoolean: Reader = (text, variable) => {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  if (/^(false|no|off|0)$/i.test(text)) return false;
  throw invalid(variable, text, 'true or false');
};

const asRange: Reader = (text, variable) => {
  const match = /^\[?\s*(\d+)\s*(?:-|,|\.\.)\s*(\d+)\s*\]?$/.exec(text);
  if (match) return [Number(match[1]), Number(match[2])];
  throw invalid(variable, text, 'the lowest and the highest worker ID, such as 0-511');
};

/** Other `SNOWFLAKE_*` names are ignored: the data warehouse of that name uses the prefix too. */
const VARIABLES: Record<string, [option: keyof SnowflakeOptions, read: Reader]> = {
  SNOWFLAKE_WORKER_ID: ['workerId', asNumber],
  SNOWFLAKE_DATACENTER_ID: ['datacenterId', asNumber],
  SNOWFLAKE_WORKER_ID_RANGE: ['workerIdRange', asRange],
  SNOWFLAKE_NAMESPACE: ['namespace', asText],
  SNOWFLAKE_LEASE_MS: ['leaseMs', asNumber],
  SNOWFLAKE_LAZY: ['lazy', asBoolean],
  SNOWFLAKE_STATE_DIR: ['stateDir', asText],
  SNOWFLAKE_LAYOUT: ['layout', asText],
  SNOWFLAKE_EPOCH: ['epoch', asNumberOrText],
  SNOWFLAKE_CLOCK_ROLLBACK: ['clockRollback', asText],
  SNOWFLAKE_MAX_WAIT_MS: ['maxWaitMs', asNumber],
  SNOWFLAKE_SEQUENCE_START: ['sequenceStart', asText],
};

/**
 * Turns the `SNOWFLAKE_*` variables into options. An empty variable counts as unset. The generator
 * checks the values' ranges later.
 */
export function readEnvironment(env: Record<string, string | undefined>): SnowflakeOptions {
  const entries = Object.entries(VARIABLES).flatMap(([variable, [option, read]]) => {
    const text = unquote(env[variable] ?? '');
    return text === '' ? [] : [[option, read(text, variable)]];
  });
  return Object.fromEntries(entries) as SnowflakeOptions;
}

/** `docker run --env-file` keeps the quotes that dotenv removes. */
function unquote(text: string): string {
  return text
    .trim()
    .replace(/^(["'])(.*)\1$/, '$2')
    .trim();
}

function invalid(variable: string, text: string, expected: string): SnowflakeError {
  return invalidOption(`${variable} is ${show(text)}. Set it to ${expected}, or leave it empty.`);
}
