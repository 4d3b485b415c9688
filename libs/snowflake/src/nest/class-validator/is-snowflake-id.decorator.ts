import { Transform, Type } from 'class-transformer';
import { ValidateBy, type ValidationOptions } from 'class-validator';
import { type IdType, resolveIdType, tryReadId } from '../input/id-input.js';

export interface IsSnowflakeIdOptions extends ValidationOptions {
  /** Default: the declared type. Required unless that is plainly `string` or `bigint`. */
  type?: IdType;
}

const DECLARED_TYPE = 'design:type';

/** Validates a DTO property as an ID, or with `each` as an array of them, and converts it. */
export function IsSnowflakeId(options: IsSnowflakeIdOptions = {}): PropertyDecorator {
  const { type: requested, each = false, ...validationOptions } = options;
  return (target, property) => {
    const declared: unknown = Reflect.getMetadata(DECLARED_TYPE, target, property);
    const type = resolveIdType(String(property), requested, declared);
    // What is not an ID is left for the validator to report.
    const convert = (value: unknown): unknown => tryReadId(value, type).id ?? value;
    const convertAll = (value: unknown): unknown =>
      each && value != null ? asList(value).map(convert) : convert(value);
    const problemOf = (value: unknown): string | undefined =>
      (each ? asList(value) : [value])
        .map((item) => tryReadId(item, type).problem)
        .find((problem) => problem !== undefined);

    keepValueAsSent(target, property, declared);
    Transform(({ value }) => convertAll(value), { toClassOnly: true })(target, property);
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

/** Stops implicit conversion, which would make a rounded number look like an exact string. */
function keepValueAsSent(target: object, property: string | symbol, declared: unknown): void {
  // `Type` notes the declared type, and would call `new BigInt()` to hold an array that was sent.
  Reflect.defineMetadata(DECLARED_TYPE, Array, target, property);
  Type(() => Object)(target, property);
  Reflect.defineMetadata(DECLARED_TYPE, declared, target, property);
}

/** A query string gives a list of one as a single value. */
function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value];
}
