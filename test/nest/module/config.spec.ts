import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from '@jest/globals';
import { ConfigModule, ConfigService, registerAs } from '@nestjs/config';
import { snowflakeConfig, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { useApps, useStateDir } from '../../support/fixtures.js';

const boot = useApps();
const stateDir = useStateDir();

afterEach(() => {
  for (const name in process.env) if (name.startsWith('SNOWFLAKE_')) delete process.env[name];
});

function read(variables: Record<string, string>) {
  Object.assign(process.env, variables);
  return snowflakeConfig();
}

describe('snowflakeConfig', () => {
  it.each(['7', ' 7 ', '007', '"7"', "'7'\r"])('reads %j as 7', (text) => {
    expect(read({ SNOWFLAKE_WORKER_ID: text })).toEqual({ workerId: 7 });
  });

  it.each(['', '  ', '""'])('reads %j as unset', (text) => {
    expect(read({ SNOWFLAKE_WORKER_ID: text })).toStrictEqual({});
  });

  it.each(['seven', '-1', '1.5', '0x10', '1e2', '7 8', 'pod-7'])('refuses %j', (text) => {
    expect(() => read({ SNOWFLAKE_WORKER_ID: text })).toThrow(
      /SNOWFLAKE_WORKER_ID is .*whole number/,
    );
  });

  it.each(['0-31', '0,31', '[0, 31]', '0..31'])('reads the range %j', (text) => {
    expect(read({ SNOWFLAKE_WORKER_ID_RANGE: text })).toEqual({ workerIdRange: [0, 31] });
  });

  it.each(['true', 'True', ' "1" ', 'yes', 'ON'])('reads %j as lazy', (text) => {
    expect(read({ SNOWFLAKE_LAZY: text })).toEqual({ lazy: true });
  });

  it.each(['false', 'FALSE', '0', 'no', 'off'])('reads %j as not lazy', (text) => {
    expect(read({ SNOWFLAKE_LAZY: text })).toEqual({ lazy: false });
  });

  it('refuses any other word for lazy', () => {
    expect(() => read({ SNOWFLAKE_LAZY: 'maybe' })).toThrow(/SNOWFLAKE_LAZY .*true or false/);
  });

  it('refuses a range with one end', () => {
    expect(() => read({ SNOWFLAKE_WORKER_ID_RANGE: '31' })).toThrow(/such as 0-511/);
  });

  it('reads an epoch in milliseconds or as a date', () => {
    expect(read({ SNOWFLAKE_EPOCH: '1420070400000' })).toEqual({ epoch: 1420070400000 });
    expect(read({ SNOWFLAKE_EPOCH: '2015-01-01' })).toEqual({ epoch: '2015-01-01' });
  });

  it("reads the other options, and ignores the data warehouse's variables", () => {
    const options = read({
      SNOWFLAKE_DATACENTER_ID: '0',
      SNOWFLAKE_NAMESPACE: 'orders',
      SNOWFLAKE_LEASE_MS: '5000',
      SNOWFLAKE_STATE_DIR: '/var/lib/orders',
      SNOWFLAKE_LAYOUT: 'discord',
      SNOWFLAKE_CLOCK_ROLLBACK: 'wait',
      SNOWFLAKE_MAX_WAIT_MS: '20',
      SNOWFLAKE_SEQUENCE_START: 'random',
      SNOWFLAKE_ACCOUNT: 'acme',
    });
    expect(options).toEqual({
      datacenterId: 0,
      namespace: 'orders',
      leaseMs: 5000,
      stateDir: '/var/lib/orders',
      layout: 'discord',
      clockRollback: 'wait',
      maxWaitMs: 20,
      sequenceStart: 'random',
    });
  });

  it('has the properties that registerAs gives', () => {
    const genuine: any = registerAs('snowflake', () => ({}));
    for (const name of Object.getOwnPropertyNames(genuine)) {
      if (name === 'name' || name === 'asProvider') continue;
      expect(snowflakeConfig).toHaveProperty(name, genuine[name]);
    }
  });

  it('configures the module without ConfigModule', async () => {
    read({ SNOWFLAKE_WORKER_ID: '5', SNOWFLAKE_STATE_DIR: stateDir() });
    const app = await boot([SnowflakeModule.forRootAsync(snowflakeConfig.asProvider())]);
    expect(app.get(SnowflakeService).status().workerId).toBe(5);
  });

  it('sees a .env file, whichever module comes first, and shows in ConfigService', async () => {
    const envFilePath = join(stateDir(), '.env');
    mkdirSync(stateDir());
    writeFileSync(envFilePath, `SNOWFLAKE_WORKER_ID=6\nSNOWFLAKE_STATE_DIR=${stateDir()}\n`);
    const app = await boot([
      SnowflakeModule.forRootAsync(snowflakeConfig.asProvider()),
      ConfigModule.forRoot({ envFilePath, load: [snowflakeConfig] }),
    ]);
    expect(app.get(SnowflakeService).status().workerId).toBe(6);
    expect(app.get(ConfigService).get('snowflake.workerId')).toBe(6);
  });

  it('is the only reader of the environment', async () => {
    read({ SNOWFLAKE_WORKER_ID: '5' });
    await expect(boot([SnowflakeModule.forRoot()])).rejects.toMatchObject({ code: 'NO_STORE' });
  });
});
