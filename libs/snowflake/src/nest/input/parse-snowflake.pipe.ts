import {
  type ArgumentMetadata,
  Injectable,
  Optional,
  ParseIntPipe,
  type ParseIntPipeOptions,
  type PipeTransform,
} from '@nestjs/common';
import { SnowflakeError } from '../../id/error.js';
import { toHttpException } from '../output/http-exception.js';
import { type OpaqueOption, opaqueOption } from '../../opaque/option.js';
import { type IdType, resolveIdType, tryReadId } from './id-input.js';

const MAX_LIST_LENGTH = 10_000;

type Id = bigint | string;

export interface ParseSnowflakeOptions extends OpaqueOption {
  /** Default: the declared type. Required if that is not exactly `string` or `bigint`. */
  type?: IdType;
  /** Lets `undefined` and `null` through. Default: false. */
  optional?: boolean;
  /** Reads a list of up to 10,000 IDs: an array, or text with commas. Default: false. */
  each?: boolean;
  /** The status of a refusal. Default: 400. */
  errorHttpStatusCode?: ParseIntPipeOptions['errorHttpStatusCode'];
  /** Makes the exception to throw. Default: Nest's exception for the status. */
  exceptionFactory?: (message: string) => unknown;
}

/**
 * Reads an ID without rounding it. Any other value gets a 400 that says what is wrong.
 *
 * @example
 * \@Get(':id')
 * find(\@Param('id', ParseSnowflakePipe) id: string) {} // or `id: bigint`
 */
@Injectable()
export class ParseSnowflakePipe implements PipeTransform {
  constructor(@Optional() private readonly options: ParseSnowflakeOptions = {}) {
    const { type, each } = options;
    if (type !== undefined || each) resolveIdType('the parameter', type, undefined);
    opaqueOption(options);
  }

  transform(value: unknown, metadata?: ArgumentMetadata): Id | Id[] | null | undefined {
    const { optional, each, opaque } = this.options;
    const name = metadata?.data;
    const type = resolveIdType(name || 'the parameter', this.options.type, metadata?.metatype);
    if (optional && (value === undefined || value === null)) return value;

    const read = (item: unknown): Id => {
      const { id, problem } = tryReadId(item, type, opaque);
      if (problem === undefined) return id;
      throw refusal(this.options, name, problem);
    };
    if (!each) return read(value);
    const items = itemsOf(value);
    if (items.length <= MAX_LIST_LENGTH) return items.map(read);
    throw refusal(this.options, name, `A list may have at most ${MAX_LIST_LENGTH} IDs.`);
  }
}

/** Takes `?ids=1,2`, `?ids=1&ids=2` and a JSON array. `?ids=` is an empty list. */
function itemsOf(value: unknown): unknown[] {
  if (value === '') return [];
  const split = (text: string): string[] => text.split(',').map((item) => item.trim());
  return [value].flat().flatMap((part) => (typeof part === 'string' ? split(part) : [part]));
}

/** Reaches the protected `exceptionFactory` that Nest's own pipes make from their options. */
class NestPipe extends ParseIntPipe {
  exceptionFor(message: string): unknown {
    return this.exceptionFactory(message);
  }
}

function refusal(options: ParseSnowflakeOptions, name: string | undefined, cause: string): unknown {
  const message = name ? `${name}: ${cause}` : cause;
  return options.errorHttpStatusCode || options.exceptionFactory
    ? new NestPipe(options).exceptionFor(message)
    : toHttpException(new SnowflakeError('INVALID_ID', message));
}
