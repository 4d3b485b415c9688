import { ApiParam, ApiProperty, type ApiPropertyOptions, ApiQuery } from '@nestjs/swagger';
import { type OpaqueOption, opaqueOption } from '../../opaque/option.js';
import { idJsonSchema } from '../input/id-input.js';

const EXAMPLE = '1808480519873105920';
/** This text only has the form of an opaque ID, so showing it needs no secret. */
const OPAQUE_EXAMPLE = '2jys14rqb3359rbmy7b8efm4mp';

export interface ApiSnowflakeParameterOptions extends OpaqueOption {
  description?: string;
  deprecated?: boolean;
}

/** Describes a property as an ID in a string, or with `isArray` as a list of them. */
export function ApiSnowflakeProperty(
  options: ApiPropertyOptions & OpaqueOption = {},
): PropertyDecorator {
  const { isArray, opaque: _, ...rest } = options;
  const id = schemaWithExample(options);
  const schema = isArray ? { type: 'array', items: id } : id;
  return ApiProperty({ ...schema, ...rest } as ApiPropertyOptions);
}

/** Describes a path parameter as an ID in a string. */
export function ApiSnowflakeParam(
  name = 'id',
  options: ApiSnowflakeParameterOptions = {},
): MethodDecorator & ClassDecorator {
  const { opaque: _, ...rest } = options;
  return ApiParam({ name, type: String, schema: schemaWithExample(options), ...rest });
}

/** Describes a query parameter as an ID in a string. */
export function ApiSnowflakeQuery(
  name: string,
  options: ApiSnowflakeParameterOptions & { required?: boolean } = {},
): MethodDecorator & ClassDecorator {
  const { opaque: _, ...rest } = options;
  // There is no example here. Swagger UI would fill it in, and so filter every trial request by it.
  return ApiQuery({ name, type: String, schema: idJsonSchema(opaqueOption(options)), ...rest });
}

function schemaWithExample(options: OpaqueOption): object {
  const opaque = opaqueOption(options);
  const example = opaque ? `${opaque.prefix}_${OPAQUE_EXAMPLE}` : EXAMPLE;
  return { ...idJsonSchema(opaque), example };
}
