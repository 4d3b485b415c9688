import { type OpaqueOption, opaqueOption } from '../../opaque/option.js';
import { idJsonSchema, type IdType, resolveIdType, tryReadId } from './id-input.js';

type Result<Id> = { value: Id; issues?: undefined } | { issues: { message: string }[] };
type ToJsonSchema = () => Record<string, unknown>;

/** A Standard Schema (standardschema.dev) that also describes itself as JSON Schema. */
export interface SnowflakeSchema<Id> {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => Result<Id>;
    readonly jsonSchema: { readonly input: ToJsonSchema; readonly output: ToJsonSchema };
    readonly types?: { readonly input: string | bigint | number; readonly output: Id };
  };
}

function createSchema(options: OpaqueOption & { type: 'string' }): SnowflakeSchema<string>;
function createSchema(options?: OpaqueOption & { type?: 'bigint' }): SnowflakeSchema<bigint>;
function createSchema(options: OpaqueOption & { type?: IdType } = {}): SnowflakeSchema<unknown> {
  const type = resolveIdType('snowflakeSchema', options.type ?? 'bigint', undefined);
  const opaque = opaqueOption(options);
  const describe: ToJsonSchema = () => idJsonSchema(opaque);
  return {
    '~standard': {
      version: 1,
      vendor: 'nestjs-snowflake-id',
      validate(value) {
        const { id, problem } = tryReadId(value, type, opaque);
        return problem === undefined ? { value: id } : { issues: [{ message: problem }] };
      },
      jsonSchema: { input: describe, output: describe },
    },
  };
}

/** The schema of an ID, giving a bigint. `snowflakeSchema({ type: 'string' })` gives a string. */
export const snowflakeSchema = Object.assign(createSchema, createSchema());
