import type { DynamicModule } from '@nestjs/common';
import { createTestGenerator, type TestGeneratorOptions } from '../generator/test-generator.js';
import {
  generatorOptions,
  SNOWFLAKE_OPTIONS,
  type SnowflakeModuleOptions,
} from './snowflake.options.js';
import { SnowflakeService } from './snowflake.service.js';

type Options = SnowflakeModuleOptions & TestGeneratorOptions;

/** The part of `TestingModuleBuilder` that is needed here. */
interface Overridable<Builder> {
  overrideProvider(token: unknown): { useFactory(options: object): Builder };
}

/**
 * `SnowflakeModule`, with IDs that are the same in every run.
 *
 * @example
 * await Test.createTestingModule({ imports: [SnowflakeTestingModule.forRoot()] }).compile();
 */
export class SnowflakeTestingModule {
  static async forRoot(options: Options = {}): Promise<DynamicModule> {
    // The module is imported only now, so that `/testing` also loads where Nest is not installed.
    const module = (await import('./snowflake.module.js')).SnowflakeModule.forRoot(options);
    const service = { provide: SnowflakeService, inject: [SNOWFLAKE_OPTIONS], useFactory: testIds };
    return { ...module, providers: [...module.providers!, service] };
  }
}

/** Gives repeatable IDs to an app that imports `SnowflakeModule`, in the app's layout and epoch. */
export function withTestIds<Builder>(
  builder: Overridable<Builder>,
  overrides: TestGeneratorOptions = {},
): Builder {
  return builder.overrideProvider(SnowflakeService).useFactory({
    inject: [SNOWFLAKE_OPTIONS],
    factory: (options?: Options) => testIds({ ...options, ...overrides }),
  });
}

function testIds(options: Options): SnowflakeService {
  return createTestGenerator({ layout: options.generator?.layout, ...generatorOptions(options) });
}
