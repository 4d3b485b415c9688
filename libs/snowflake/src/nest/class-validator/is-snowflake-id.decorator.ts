import { Transform, type TransformFnParams, Type } from 'class-transformer';
import { ValidateBy, type ValidationOptions } from 'class-validator';
import { stringifyBigints } from '../../json/stringify-bigints.js';
import { type OpaqueOption, opaqueOption } from '../../opaque/option.js';
import { type IdType, resolveIdType, tryReadId } from '../input/id-input.js';

export interface IsSnowflakeIdOptions extends ValidationOptions, OpaqueOption {
  /** Default: the declared type. Required if that is not exactly `string` or `bigint`. */
  type?: IdType;
}

const DECLARED_TYPE = 'design:type';

/**
 * Validates a DTO property as an ID, and converts it. With `each`, it takes an array of IDs.
 *
 * @example
 * class AddItem {
 *   \@IsSnowflakeId() orderId!: string; // or bigint
 * }
 */
export function IsSnowflakeId(options: IsSnowflakeIdOptions = {}): PropertyDecorator {
  const { type: requested, each = false, opaque: _, ...validationOptions } = options;
  const opaque = opaqueOption(options);
  return (target, property) => {
    const declared: unknown = Reflect.getMetadata(DECLARED_TYPE, target, property);
    const type = resolveIdType(String(property), requested, declared);

    function read(value: unknown, isConverted: boolean): { value: unknown; problem?: string } {
      const results = (each ? asList(value) : [value]).map((item) => {
        // After conversion to a bigint, an opaque ID is plain, and must not be decrypted again.
        const isPlain = isConverted && type === 'bigint' && typeof item === 'bigint';
        return tryReadId(item, type, isPlain ? undefined : opaque);
      });
      const ids = results.map(({ id }) => id);
      const problem = results.find(({ id }) => id === undefined)?.problem;
      return { value: each ? ids : ids[0], problem };
    }

    function convert({ value: sent, obj }: TransformFnParams): unknown {
      // An instance of the class is not from a client: an earlier pipe has converted it.
      const { value, problem } = read(sent, Object.prototype.isPrototypeOf.call(target, obj));
      if (problem === undefined) return value;
      // A binary protocol lets a client send a bigint, which must not pass for a converted ID.
      return opaque ? stringifyBigints(sent) : sent;
    }

    const problemOf = (value: unknown): string | undefined => read(value, true).problem;

    keepValueAsSent(target, property, declared);
    Transform(convert, { toClassOnly: true })(target, property);
    ValidateBy(
      {
        name: 'isSnowflakeId',
        validator: {
          validate: (value) => problemOf(value) === undefined,
          defaultMessage: (args) => `$property: ${problemOf(args?.value)}`,
        },
      },
      validationOptions,
    )(target, property);
  };
}

/**
 * Turns off class-transformer's implicit conversion for this property. It would turn a rounded
 * number into a string, which would then pass for an exact ID.
 */
function keepValueAsSent(target: object, property: string | symbol, declared: unknown): void {
  // `Type` remembers the declared type, and calls it with `new` if the client sends an array. `new
  // BigInt()` throws, so the declared type is Array while `Type` looks.
  Reflect.defineMetadata(DECLARED_TYPE, Array, target, property);
  Type(() => Object)(target, property);
  Reflect.defineMetadata(DECLARED_TYPE, declared, target, property);
}

/** In a query string, a list with one item arrives as a single value. */
function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value];
}
