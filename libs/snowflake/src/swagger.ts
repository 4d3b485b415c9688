export {
  ApiSnowflakeParam,
  type ApiSnowflakeParameterOptions,
  ApiSnowflakeProperty,
  ApiSnowflakeQuery,
} from './nest/swagger/swagger.decorators.js';
export { withStringIds } from './nest/swagger/with-string-ids.js';
