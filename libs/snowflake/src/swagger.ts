export {
  ApiSnowflakeParam,
  type ApiSnowflakeParameterOptions,
  ApiSnowflakeProperty,
  ApiSnowflakeQuery,
} from './nest/swagger.decorators.js';
