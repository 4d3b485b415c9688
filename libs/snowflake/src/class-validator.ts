export { IsSnowflakeId, type IsSnowflakeIdOptions } from './nest/is-snowflake-id.decorator.js';
