import type { BarSeriesOption, EChartsOption, TitleComponentOption } from 'echarts';
import type { MeasureName, Report } from '../results.js';
import { draw, INK, MUTED, RULE, WIDTH } from './draw.js';
import { describeRun, describeWriters, formatMeasure, MEASURES, resultsWith } from './measures.js';

const COLORS = ['#0b5cad', '#f0a030', '#2a9d8f', '#b5548c', '#7a869a'];
const KEY_LABELS_WIDTH = 110;
const VALUE_LABELS_WIDTH = 85;
const HEADER_HEIGHT = 116;

/** It names the run, so that it can stand alone. */
export function overviewChart(report: Report): string {
  return barPanels(report, 'What the choice of primary key costs', [
    'rowsPerSecond',
    'indexBytes',
    'walBytes',
  ]);
}

export function storageChart(report: Report): string {
  return barPanels(report, 'Where the space goes', [
    'leafFillPercent',
    'secondaryIndexBytes',
    'tableBytes',
  ]);
}

/** A panel for each measure, with a bar for each key and writer count. */
function barPanels(report: Report, heading: string, names: MeasureName[]): string {
  const keys = resultsWith(report, report.writers[0]).map(({ key }) => key);
  const panelWidth = (WIDTH - KEY_LABELS_WIDTH) / names.length;
  const leftOf = (panel: number): number => KEY_LABELS_WIDTH + panel * panelWidth;
  const barsHeight = keys.length * (report.writers.length * 18 + 16);

  const option: EChartsOption = {
    color: COLORS,
    title: [
      {
        text: heading,
        subtext: describeRun(report),
        left: 12,
        top: 12,
        textStyle: { color: INK, fontSize: 18 },
        subtextStyle: { color: MUTED, fontSize: 13 },
      },
      ...names.map((name, panel) => panelTitle(name, leftOf(panel))),
    ],
    legend: { right: 16, top: 16, width: WIDTH / 2, textStyle: { color: INK, fontSize: 13 } },
    grid: names.map((_, panel) => ({
      left: leftOf(panel),
      top: HEADER_HEIGHT,
      width: panelWidth - VALUE_LABELS_WIDTH,
      height: barsHeight,
    })),
    xAxis: names.map((_, gridIndex) => ({ gridIndex, show: false, min: 0, max: 'dataMax' })),
    yAxis: names.map((_, gridIndex) => ({
      gridIndex,
      data: keys,
      inverse: true,
      axisLine: { lineStyle: { color: RULE } },
      axisLabel: { show: gridIndex === 0, color: INK, fontSize: 14 },
    })),
    series: names.flatMap((name, panel) =>
      report.writers.map((writers) => bars(report, writers, name, panel)),
    ),
  };
  return draw(HEADER_HEIGHT + barsHeight + 14, option);
}

function panelTitle(name: MeasureName, left: number): TitleComponentOption {
  const { label, best } = MEASURES[name];
  return {
    text: label,
    subtext: best === 'highest' ? 'more is better' : 'less is better',
    left,
    top: HEADER_HEIGHT - 36,
    padding: 0,
    itemGap: 4,
    textStyle: { color: INK, fontSize: 14 },
    subtextStyle: { color: MUTED },
  };
}

function bars(report: Report, writers: number, name: MeasureName, panel: number): BarSeriesOption {
  const results = resultsWith(report, writers);
  return {
    type: 'bar',
    name: describeWriters(writers),
    xAxisIndex: panel,
    yAxisIndex: panel,
    barWidth: 16,
    barGap: '12%',
    data: results.map((result) => result[name] ?? 0),
    label: {
      show: true,
      position: 'right',
      color: INK,
      formatter: ({ dataIndex }) => formatMeasure(results[dataIndex], name),
    },
  };
}
