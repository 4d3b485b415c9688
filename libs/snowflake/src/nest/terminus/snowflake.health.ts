import { Inject, Injectable } from '@nestjs/common';
import * as terminus from '@nestjs/terminus';
import { SnowflakeService } from '../snowflake.service.js';

/** Reports `up` while the generator is ready, idle or degraded. It does no I/O. */
@Injectable()
export class SnowflakeHealthIndicator {
  constructor(@Inject(SnowflakeService) private readonly ids: SnowflakeService) {}

  isHealthy(key = 'snowflake'): terminus.HealthIndicatorResult {
    // A health route is often public, and the reason can name the store.
    const { reason: _reason, ...details } = this.ids.status();
    const issuing = details.state !== 'unavailable' && details.state !== 'closed';
    const result = { [key]: { status: issuing ? 'up' : 'down', ...details } } as const;
    if (issuing || Reflect.has(terminus, 'HealthIndicatorService')) return result;
    // Terminus 10 counts any returned result as healthy, so it needs this error. The class is
    // looked up by name, because Terminus 12 does not export it.
    throw new (Reflect.get(terminus, 'HealthCheckError'))('No ID can be issued.', result);
  }
}
