export { createdBetween } from './typeorm/conditions/created-between.js';
export { useGenerator } from './typeorm/start-up/find-generator.js';
export {
  snowflakeColumn,
  type SnowflakeColumnOptions,
  SnowflakeId,
  type SnowflakeIdOptions,
} from './typeorm/snowflake-column.js';
