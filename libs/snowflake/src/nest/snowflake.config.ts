import type { DynamicModule } from '@nestjs/common';
import { readEnvironment } from '../generator/environment.js';
import type { SnowflakeModuleOptions } from './snowflake.options.js';

const NAMESPACE = 'snowflake';
const KEY = `CONFIGURATION(${NAMESPACE})`;

interface ConfigProvider {
  imports: Promise<DynamicModule>[];
  inject: string[];
  useFactory: (options: SnowflakeModuleOptions) => SnowflakeModuleOptions;
}

/**
 * Reads `SNOWFLAKE_*` variables: `SnowflakeModule.forRootAsync(snowflakeConfig.asProvider())`.
 * It has the shape of `registerAs('snowflake', …)`, but loads @nestjs/config only when asked to.
 */
export const snowflakeConfig = Object.assign(
  (): SnowflakeModuleOptions => readEnvironment(process.env),
  { KEY, PARTIAL_CONFIGURATION_KEY: NAMESPACE, asProvider },
);

function asProvider(): ConfigProvider {
  return { imports: [configModule()], inject: [KEY], useFactory: (options) => options };
}

// Under Jest, Nest does not take the promise of a bare import() for a promise.
async function configModule(): Promise<DynamicModule> {
  const { ConfigModule } = await import('@nestjs/config');
  return ConfigModule.forFeature(snowflakeConfig);
}
