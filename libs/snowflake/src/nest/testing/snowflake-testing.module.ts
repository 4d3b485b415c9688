import type { DynamicModule, FactoryProvider } from '@nestjs/common';
import { SnowflakeModule } from '../snowflake.module.js';
import { SNOWFLAKE_OPTIONS, type SnowflakeModuleOptions } from '../snowflake.options.js';
import { SnowflakeService } from '../snowflake.service.js';
import { createTestGenerator, type TestGeneratorOptions } from './test-generator.js';

type Factory = FactoryProvider['useFactory'];

/** The part of `TestingModuleBuilder` that is needed here. */
interface Overridable<Builder> {
  overrideProvider(token: unknown): {
    useFactory(options: { factory: Factory; inject: unknown[] }): Builder;
  };
}

/** `SnowflakeModule`, with IDs that are the same in every run. */
export class SnowflakeTestingModule {
  static forRoot(options: SnowflakeModuleOptions & TestGeneratorOptions = {}): DynamicModule {
    const module = SnowflakeModule.forRoot(options);
    const service = {
      provide: SnowflakeService,
      inject: [SNOWFLAKE_OPTIONS],
      useFactory: factoryWith({}),
    };
    return { ...module, providers: [...(module.providers ?? []), service] };
  }
}

/** Gives repeatable IDs to an app that imports `SnowflakeModule`. Its layout and epoch are kept. */
export function withTestIds<Builder>(
  builder: Overridable<Builder>,
  overrides: TestGeneratorOptions = {},
): Builder {
  return builder
    .overrideProvider(SnowflakeService)
    .useFactory({ factory: factoryWith(overrides), inject: [SNOWFLAKE_OPTIONS] });
}

function factoryWith(overrides: TestGeneratorOptions): Factory {
  return (moduleOptions: SnowflakeModuleOptions = {}) => {
    const { interceptor: _, ...options } = moduleOptions;
    return createTestGenerator({ ...options, ...overrides });
  };
}
