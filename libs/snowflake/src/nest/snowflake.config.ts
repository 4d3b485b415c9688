import { readEnvironment } from '../generator/environment.js';
import type { SnowflakeModuleOptions } from './snowflake.options.js';

const read = (): SnowflakeModuleOptions => readEnvironment(process.env);

/**
 * Reads `SNOWFLAKE_*` variables: `SnowflakeModule.forRootAsync(snowflakeConfig.asProvider())`.
 * It has the shape of `registerAs('snowflake', …)`, so `ConfigModule` can load it too.
 */
export const snowflakeConfig = Object.assign(read, {
  KEY: 'CONFIGURATION(snowflake)',
  PARTIAL_CONFIGURATION_KEY: 'snowflake',
  asProvider: () => ({ useFactory: read }),
});
