export { createdBetween } from './typeorm/created-between.js';
export { useGenerator } from './typeorm/generators.js';
export {
  snowflakeColumn,
  type SnowflakeColumnOptions,
  SnowflakeId,
  type SnowflakeIdOptions,
} from './typeorm/snowflake-column.js';
