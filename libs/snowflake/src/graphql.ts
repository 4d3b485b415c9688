export {
  opaqueScalar,
  SnowflakeScalar,
  SnowflakeStringScalar,
} from './nest/graphql/snowflake.scalar.js';
