// An app that OpenTelemetry instruments before TypeORM and pg load. It prints what it saw.
const { trace } = require('@opentelemetry/api');
const { PgInstrumentation } = require('@opentelemetry/instrumentation-pg');
const { TypeormInstrumentation } = require('@opentelemetry/instrumentation-typeorm');
const sdk = require('@opentelemetry/sdk-trace-base');

const exporter = new sdk.InMemorySpanExporter();
const spanProcessors = [new sdk.SimpleSpanProcessor(exporter)];
trace.setGlobalTracerProvider(new sdk.BasicTracerProvider({ spanProcessors }));
new PgInstrumentation().enable();
new TypeormInstrumentation().enable();

const { DataSource, EntitySchema } = require('typeorm');
const { createGenerator } = require('nestjs-snowflake-id/core');
const { postgresStore } = require('nestjs-snowflake-id/postgres');
const { snowflakeColumn, useGenerator } = require('nestjs-snowflake-id/typeorm');

async function main(url) {
  const generator = await createGenerator({ store: postgresStore({ connectionString: url }) });
  useGenerator(generator);
  const id = snowflakeColumn({ primary: true, type: 'bigint' });
  const entities = [new EntitySchema({ name: 'note', columns: { id } })];
  const db = await new DataSource({
    type: 'postgres',
    url,
    entities,
    synchronize: true,
  }).initialize();

  const [first, second] = await db.manager.save('note', [{}, {}]);
  await db.manager.delete('note', first.id);
  const [{ inJson }] = await db.query('SELECT json_agg(id) AS "inJson" FROM note');
  const refusal = await db
    .query('DELETE FROM note WHERE id = $1', [Number(second.id)])
    .catch((error) => error.code);
  const spans = exporter
    .getFinishedSpans()
    .map((span) => `${span.instrumentationScope.name} ${span.name}`);
  console.log(JSON.stringify({ kept: String(second.id), inJson, refusal, spans }));
  await db.destroy();
  await generator.close();
}

void main(process.argv[2]);
