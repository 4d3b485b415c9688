import { Inject, Injectable } from '@nestjs/common';
import * as terminus from '@nestjs/terminus';
import { SnowflakeService } from '../snowflake.service.js';

/** Up while IDs can be issued, which a degraded generator still does. It does no I/O. */
@Injectable()
export class SnowflakeHealthIndicator {
  constructor(@Inject(SnowflakeService) private readonly ids: SnowflakeService) {}

  isHealthy(key = 'snowflake'): terminus.HealthIndicatorResult {
    const details = this.ids.status();
    const issuing = details.state === 'ready' || details.state === 'degraded';
    const result = { [key]: { status: issuing ? 'up' : 'down', ...details } } as const;
    if (issuing || Reflect.has(terminus, 'HealthIndicatorService')) return result;
    // Terminus 10 takes whatever is returned for healthy, and Terminus 12 has no such error.
    throw new (Reflect.get(terminus, 'HealthCheckError'))('No ID can be issued.', result);
  }
}
