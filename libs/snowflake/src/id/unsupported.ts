import { SnowflakeError } from './error.js';

/** The error for a private part of another library that is missing or has changed. */
export function unsupportedVersion(library: string, part: string): SnowflakeError {
  return new SnowflakeError(
    'UNSUPPORTED',
    `In this version of ${library}, ${part} is not as expected. Use a version that nestjs-snowflake-id supports, or update that package.`,
  );
}
