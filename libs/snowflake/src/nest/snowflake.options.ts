import type { InjectionToken } from '@nestjs/common';
import type { IdGenerator } from '../generator/id-generator.js';
import type { SnowflakeOptions } from '../generator/options.js';

export interface SnowflakeModuleOptions extends SnowflakeOptions {
  /** Whether bigints in responses become strings. Default: true. */
  interceptor?: boolean;
  /** The name or token of the DataSource to lease from. Default: the app's default one. */
  dataSource?: InjectionToken;
  /** A generator that the app made and closes itself. Default: one made from the other options. */
  generator?: IdGenerator;
}

/** The injection token of the module's options. */
export const SNOWFLAKE_OPTIONS = Symbol.for('nestjs-snowflake-id.options');

export function generatorOptions(options: SnowflakeModuleOptions): SnowflakeOptions {
  const { interceptor: _, dataSource: __, generator: ___, ...rest } = options;
  return rest;
}
