export { SnowflakeError, type SnowflakeErrorCode } from './id/error.js';
export type { IdType } from './nest/input/id-input.js';
export { parseJson } from './json/parse-json.js';
export { stringifyBigints } from './json/stringify-bigints.js';
export {
  type ParseSnowflakeOptions,
  ParseSnowflakePipe,
} from './nest/input/parse-snowflake.pipe.js';
export { snowflakeConfig } from './nest/snowflake.config.js';
export { SnowflakeInterceptor } from './nest/output/snowflake.interceptor.js';
export { SnowflakeModule } from './nest/snowflake.module.js';
export type { SnowflakeModuleOptions } from './nest/snowflake.options.js';
export { type SnowflakeSchema, snowflakeSchema } from './nest/input/snowflake.schema.js';
export { SnowflakeService } from './nest/snowflake.service.js';
