import { metrics } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { afterAll, expect, it } from '@jest/globals';
import { register } from 'prom-client';
import { MINUTE, rig } from '../simulation/rig.js';
import { recipe, section } from './recipe.js';

class Reader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}
const reader = new Reader();
const provider = new MeterProvider({ readers: [reader] });
metrics.setGlobalMeterProvider(provider);
afterAll(() => provider.shutdown());

/** Each gives the value of every series, under the name that Prometheus has for it. */
const SCRAPERS: Record<string, () => Promise<Record<string, unknown>>> = {
  async 'prom-client'() {
    const samples = (await register.metrics()).matchAll(/^(snowflake\S+) (\d+)$/gm);
    return Object.fromEntries([...samples].map(([, series, value]) => [series, Number(value)]));
  },
  async OpenTelemetry() {
    const { scopeMetrics } = (await reader.collect()).resourceMetrics;
    const scraped: Record<string, unknown> = {};
    for (const { descriptor, dataPoints } of scopeMetrics[0].metrics) {
      for (const { attributes, value } of dataPoints) {
        const suffix = attributes.level ? `_total{level="${String(attributes.level)}"}` : '';
        scraped[descriptor.name.replace('.', '_') + suffix] = value;
      }
    }
    return scraped;
  },
};

const alerts = section('Alerts', 'deployment.md');
const ALERTED = [...alerts.matchAll(/snowflake_\w+(\{.*?\})?/g)].map(([series]) => series);

it.each(Object.keys(SCRAPERS))('shows an outage to the alerts through %s', async (tool) => {
  const { measure } = await recipe(`Metrics with ${tool}`, 'deployment.md');
  const { world, start } = rig();
  const { ids, machine } = await start({ lazy: true });
  measure(ids);
  async function expectSeries(healthy: number, errors: number, warnings: number) {
    const scraped = await SCRAPERS[tool]();
    expect(ALERTED.map((series) => scraped[series])).toEqual([healthy, errors, warnings]);
  }
  await expectSeries(1, 0, 0);

  await world.finish(ids.nextIdsAsync(1));
  machine.network = 'down';
  await world.pass(MINUTE / 2);
  ids.nextId();
  await expectSeries(0, 0, 1);

  await world.pass(MINUTE / 2 + 1000);
  await expectSeries(0, 1, 1);

  machine.network = 'up';
  await world.pass(1000);
  await expectSeries(1, 1, 1);
});
