export {
  IsSnowflakeId,
  type IsSnowflakeIdOptions,
} from './nest/class-validator/is-snowflake-id.decorator.js';
export { Opaque } from './nest/class-validator/opaque.decorator.js';
