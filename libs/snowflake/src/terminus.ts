export { SnowflakeHealthIndicator } from './nest/snowflake.health.js';
