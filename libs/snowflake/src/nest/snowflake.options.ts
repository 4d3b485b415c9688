import type { SnowflakeOptions } from '../generator/options.js';

export interface SnowflakeModuleOptions extends SnowflakeOptions {
  /** Whether bigints in responses become strings. Default: true. */
  interceptor?: boolean;
}

/** The injection token of the module's options. */
export const SNOWFLAKE_OPTIONS = Symbol.for('nestjs-snowflake-id.options');
