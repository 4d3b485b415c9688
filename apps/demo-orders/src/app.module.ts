import { type DynamicModule, Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { TypeOrmModule } from '@nestjs/typeorm';
import { snowflakeConfig, SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import type { Database } from './database/database.js';
import { HealthController } from './health/health.controller.js';
import { IdsController } from './ids/ids.controller.js';
import { OrdersModule } from './orders/orders.module.js';

@Module({
  imports: [OrdersModule, TerminusModule],
  controllers: [IdsController, HealthController],
  providers: [SnowflakeHealthIndicator],
})
export class AppModule {
  static on(database: Database): DynamicModule {
    return {
      module: AppModule,
      imports: [
        TypeOrmModule.forRoot(database.typeorm),
        // With no store, the worker ID is leased from TypeORM's database.
        SnowflakeModule.forRoot({ ...snowflakeConfig(), store: database.leaseStore }),
      ],
    };
  }
}
