export { SnowflakeScalar, SnowflakeStringScalar } from './nest/graphql/snowflake.scalar.js';
