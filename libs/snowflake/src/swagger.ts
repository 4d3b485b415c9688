export {
  ApiSnowflakeParam,
  type ApiSnowflakeParameterOptions,
  ApiSnowflakeProperty,
  ApiSnowflakeQuery,
} from './nest/swagger/swagger.decorators.js';
