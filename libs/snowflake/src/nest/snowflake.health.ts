import { Inject, Injectable } from '@nestjs/common';
import type { HealthIndicatorResult } from '@nestjs/terminus';
import { SnowflakeService } from './snowflake.service.js';

/** Up while IDs can be issued, which a degraded generator still does. It does no I/O. */
@Injectable()
export class SnowflakeHealthIndicator {
  constructor(@Inject(SnowflakeService) private readonly ids: SnowflakeService) {}

  isHealthy(key = 'snowflake'): HealthIndicatorResult {
    const details = this.ids.status();
    const issuing = details.state === 'ready' || details.state === 'degraded';
    return { [key]: { status: issuing ? 'up' : 'down', ...details } };
  }
}
