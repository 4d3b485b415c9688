export { SnowflakeHealthIndicator } from './nest/terminus/snowflake.health.js';
