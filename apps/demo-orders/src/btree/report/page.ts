import type { Report, Result } from '../results.js';
import { overviewChart, storageChart } from './bar-charts.js';
import { figuresTable } from './figures-table.js';
import { Html, html } from './html.js';
import { leafMapChart } from './leaf-map-chart.js';
import { describeWriters, formatBytes, formatCount, resultsWith } from './measures.js';
import { cautions, gaps } from './notes.js';
import { STYLE } from './style.js';
import { throughputChart } from './throughput-chart.js';

/** One file with no script and no request, so that it opens anywhere. */
export function renderPage(report: Report): string {
  const forEachWriterCount = (section: (results: Result[]) => Html): Html[] =>
    report.writers.map(
      (writers) =>
        html`<h3>${describeWriters(writers)}</h3>
          ${section(resultsWith(report, writers))}`,
    );

  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>Primary keys in a Postgres B-tree</title>
        ${new Html(`<style>${STYLE}</style>`)}
      </head>
      <body>
        <h1>Primary keys in a Postgres B-tree</h1>
        <p>
          The same orders table, with a primary key and an index on the customer's key, was filled
          with each kind of key in batches of ${formatCount(report.batchRows)} rows. Rates leave out
          the time spent on making keys.
        </p>
        ${cautions(report).map((note) => html`<aside>${note}</aside>`)}
        ${figure(overviewChart(report))} ${figure(storageChart(report))}

        <h2>Throughput as the table grows</h2>
        <p>A line that falls shows inserts slowing as their index outgrows the cache.</p>
        ${forEachWriterCount((results) => figure(throughputChart(results)))}

        <h2>Which leaf pages the inserts touch</h2>
        <p>Each page that is touched must be in memory, and must be written to disk again.</p>
        ${forEachWriterCount(leafMaps)}

        <h2>All figures</h2>
        <p>
          The best of each row is shaded, and small print gives the range of the repeats. Depth,
          fill, fragmentation and splits are those of the primary key. The newest rows come from the
          primary key if it is in time order, and otherwise from a scan of the table.
        </p>
        ${forEachWriterCount((results) => html`<figure>${figuresTable(results)}</figure>`)}
        ${gaps(report).map((gap) => html`<p>${gap}</p>`)}

        <h2>Server and run</h2>
        <dl>
          ${facts(report).map(
            ([name, value]) =>
              html`<dt>${name}</dt>
                <dd>${value}</dd>`,
          )}
        </dl>
      </body>
    </html>`.source;
}

function figure(svg: string): Html {
  return html`<figure>${new Html(svg)}</figure>`;
}

function leafMaps(results: Result[]): Html {
  const maps = results.flatMap(({ key, leafMap }) => (leafMap ? { key, ...leafMap } : []));
  if (maps.length === 0) return html`<p>Not available: ${results[0].unavailable.leafMap!}.</p>`;
  return html`<p>
      Leaves of the primary key that the last ${formatCount(maps[0].rows)} rows changed.
    </p>
    ${figure(leafMapChart(maps))}`;
}

function facts({ server, client, startedAt, seconds }: Report): string[][] {
  return [
    ['Server', server.version],
    ['Collation', server.collation],
    ...Object.entries(server.settings),
    ['Client', `Node ${client.node}, ${client.platform}, ${client.cores} cores`],
    [
      'Peak memory of the benchmark',
      formatBytes(client.peakMemoryBytes) + (server.embedded ? ', with the database' : ''),
    ],
    ['Started', startedAt],
    ['Duration', `${formatCount(seconds)} s`],
  ];
}
