export { SnowflakeScalar, SnowflakeStringScalar } from './nest/snowflake.scalar.js';
