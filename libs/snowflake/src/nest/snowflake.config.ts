import type { DynamicModule } from '@nestjs/common';
import { readEnvironment } from './environment.js';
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
  const feature = import('@nestjs/config').then(({ ConfigModule }) =>
    ConfigModule.forFeature(snowflakeConfig),
  );
  return { imports: [feature], inject: [KEY], useFactory: (options) => options };
}
