import { Controller, Get } from '@nestjs/common';
import { ApiOperation } from '@nestjs/swagger';
import {
  HealthCheck,
  type HealthCheckResult,
  HealthCheckService,
  TypeOrmHealthIndicator,
} from '@nestjs/terminus';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';

@Controller('health')
export class HealthController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly database: TypeOrmHealthIndicator,
    private readonly snowflake: SnowflakeHealthIndicator,
  ) {}

  @Get()
  @ApiOperation({ summary: 'Check that the database answers and that IDs can be issued' })
  @HealthCheck()
  check(): Promise<HealthCheckResult> {
    return this.health.check([
      () => this.database.pingCheck('database'),
      () => this.snowflake.isHealthy(),
    ]);
  }
}
