import { type ArgumentMetadata, Injectable, Optional, type PipeTransform } from '@nestjs/common';
import { SnowflakeError } from '../../id/error.js';
import { toHttpException } from '../output/http-exception.js';
import {
  type IdType,
  type OpaqueOption,
  opaqueOption,
  resolveIdType,
  tryReadId,
} from './id-input.js';

export interface ParseSnowflakeOptions extends OpaqueOption {
  /** Default: the declared type. Required if that is not exactly `string` or `bigint`. */
  type?: IdType;
  /** Lets `undefined` and `null` through. Default: false. */
  optional?: boolean;
}

/** Reads an ID without rounding it. Any other value gets a 400 that says what is wrong. */
@Injectable()
export class ParseSnowflakePipe implements PipeTransform {
  constructor(@Optional() private readonly options: ParseSnowflakeOptions = {}) {
    if (options.type !== undefined) resolveIdType('the parameter', options.type, undefined);
    opaqueOption(options);
  }

  transform(value: unknown, metadata?: ArgumentMetadata): bigint | string | null | undefined {
    const name = metadata?.data;
    const type = resolveIdType(name || 'the parameter', this.options.type, metadata?.metatype);
    if (this.options.optional && (value === undefined || value === null)) return value;
    const { id, problem } = tryReadId(value, type, this.options.opaque);
    if (problem === undefined) return id;
    throw toHttpException(new SnowflakeError('INVALID_ID', name ? `${name}: ${problem}` : problem));
  }
}
