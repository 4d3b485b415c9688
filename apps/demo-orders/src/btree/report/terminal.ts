import Table from 'cli-table3';
import { printable } from '../reason.js';
import { MEASURE_NAMES, type Report } from '../results.js';
import {
  describeRun,
  describeWriters,
  formatMeasure,
  formatSpread,
  MEASURES,
  resultsWith,
} from './measures.js';
import { cautions, gaps } from './notes.js';

export function renderTables(report: Report): string {
  return [
    printable(describeRun(report)),
    ...report.writers.map((writers) => renderTable(report, writers)),
    ...cautions(report),
    ...gaps(report),
  ].join('\n');
}

function renderTable(report: Report, writers: number): string {
  const results = resultsWith(report, writers);
  const table = new Table({
    head: [describeWriters(writers), ...results.map(({ key }) => key)],
    colAligns: ['left', ...results.map(() => 'right' as const)],
    style: { head: [], border: [], compact: true },
  });
  for (const name of MEASURE_NAMES) {
    table.push([MEASURES[name].label, ...results.map((result) => formatMeasure(result, name))]);
    if (name === 'rowsPerSecond' && report.repeats > 1) {
      table.push(['  lowest–highest', ...results.map((result) => formatSpread(result, name))]);
    }
  }
  return table.toString();
}
