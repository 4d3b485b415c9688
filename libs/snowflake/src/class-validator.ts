export {
  IsSnowflakeId,
  type IsSnowflakeIdOptions,
} from './nest/class-validator/is-snowflake-id.decorator.js';
