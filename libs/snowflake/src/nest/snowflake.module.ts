import { ConfigurableModuleBuilder, type DynamicModule, Module } from '@nestjs/common';
import { invalidOption } from '../id/error.js';
import { FreezeGate } from './freeze-gate.js';
import { GlobalFilter } from './output/global.filter.js';
import { GlobalInterceptor } from './output/global.interceptor.js';
import { SnowflakeLifecycle } from './snowflake.lifecycle.js';
import { SNOWFLAKE_OPTIONS, type SnowflakeModuleOptions } from './snowflake.options.js';
import { SnowflakeService } from './snowflake.service.js';

interface Extras {
  /** Whether every module can inject `SnowflakeService`. Default: true. */
  isGlobal?: boolean;
}

const { ConfigurableModuleClass } = new ConfigurableModuleBuilder<SnowflakeModuleOptions>({
  optionsInjectionToken: SNOWFLAKE_OPTIONS,
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createSnowflakeOptions')
  .setExtras<Extras>({ isGlobal: true }, (definition, { isGlobal = true }) => ({
    ...definition,
    global: isGlobal,
  }))
  .build();

function refuseBareImport(): never {
  throw invalidOption(
    'Import SnowflakeModule.forRoot() once, in the root module, and SnowflakeModule nowhere else.',
  );
}

@Module({
  providers: [
    // forRoot() and forRootAsync() replace this provider with the real options.
    { provide: SNOWFLAKE_OPTIONS, useFactory: refuseBareImport },
    SnowflakeLifecycle,
    {
      provide: SnowflakeService,
      inject: [SnowflakeLifecycle, SNOWFLAKE_OPTIONS],
      useFactory: (lifecycle: SnowflakeLifecycle, options: SnowflakeModuleOptions) =>
        lifecycle.start(options),
    },
    GlobalInterceptor,
    GlobalFilter,
    FreezeGate,
  ],
  exports: [SnowflakeService],
})
export class SnowflakeModule extends ConfigurableModuleClass {
  /**
   * With no options, leases a worker ID from the app's TypeORM DataSource on Postgres or MySQL.
   *
   * @example
   * \@Module({ imports: [TypeOrmModule.forRoot(database), SnowflakeModule.forRoot()] })
   * export class AppModule {}
   */
  static override forRoot(options: SnowflakeModuleOptions & Extras = {}): DynamicModule {
    return super.forRoot(options);
  }
}
