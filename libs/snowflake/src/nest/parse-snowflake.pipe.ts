import { type ArgumentMetadata, Injectable, Optional, type PipeTransform } from '@nestjs/common';
import { SnowflakeError } from '../id/error.js';
import { toHttpException } from './http-exception.js';
import { type IdType, resolveIdType, tryReadId } from './id-input.js';
import { hideBigintType } from './nest-internals.js';

export interface ParseSnowflakeOptions {
  /** Default: `'string'` for a parameter declared as a string, otherwise `'bigint'`. */
  type?: IdType;
  /** Lets `undefined` and `null` through. Default: false. */
  optional?: boolean;
}

/** Reads an ID exactly, and answers 400 with the cause to anything else. */
@Injectable()
export class ParseSnowflakePipe implements PipeTransform {
  constructor(@Optional() private readonly options: ParseSnowflakeOptions = {}) {
    resolveIdType(options.type);
    hideBigintType(this);
  }

  transform(value: unknown, metadata?: ArgumentMetadata): bigint | string | null | undefined {
    const type = resolveIdType(this.options.type, metadata?.metatype);
    if (this.options.optional && (value === undefined || value === null)) return value;
    const { id, problem } = tryReadId(value, type);
    if (problem === undefined) return id;
    const message = metadata?.data ? `${metadata.data}: ${problem}` : problem;
    throw toHttpException(new SnowflakeError('INVALID_ID', message));
  }
}
