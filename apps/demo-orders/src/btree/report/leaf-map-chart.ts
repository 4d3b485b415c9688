import type { LeafMap } from '../measures/leaf-map.js';
import { draw, INK, MUTED } from './draw.js';
import { formatCount } from './measures.js';

export interface KeyLeafMap extends LeafMap {
  key: string;
}

const COLUMNS = 100;
const ROW_HEIGHT = 32;

/** A strip for each key. An index with few leaves is stretched to the same width as the rest. */
export function leafMapChart(maps: KeyLeafMap[]): string {
  const columns = Array.from({ length: COLUMNS }, (_, column) => column);
  const cells = maps.flatMap(({ touchedPercent }, row) =>
    columns.map((column) => [
      column,
      row,
      touchedPercent[Math.ceil(((column + 1) * touchedPercent.length) / COLUMNS) - 1],
    ]),
  );
  const rowAxis = {
    type: 'category',
    inverse: true,
    axisLine: { show: false },
    axisLabel: { color: INK, fontSize: 13 },
    splitLine: { show: true, lineStyle: { color: '#fff', width: 8 } },
    z: 10,
  } as const;

  return draw(maps.length * ROW_HEIGHT + 70, {
    grid: { left: 100, right: 180, top: 4, height: maps.length * ROW_HEIGHT },
    xAxis: {
      type: 'category',
      data: columns,
      name: 'Leaf pages, from the lowest key to the highest →',
      nameLocation: 'middle',
      nameGap: 6,
      nameTextStyle: { color: MUTED, fontSize: 13 },
      axisLine: { show: false },
      axisLabel: { show: false },
    },
    yAxis: [
      { ...rowAxis, data: maps.map(({ key }) => key) },
      {
        ...rowAxis,
        data: maps.map(
          (map) => `${formatCount(map.touchedPages)} of ${formatCount(map.leafPages)} pages`,
        ),
      },
    ],
    visualMap: {
      type: 'piecewise',
      orient: 'horizontal',
      left: 'center',
      bottom: 0,
      itemGap: 18,
      textStyle: { color: INK },
      pieces: [
        { value: 0, label: 'untouched', color: '#e9edf1' },
        { gt: 0, lte: 10, label: 'up to 10% changed', color: '#fbc784' },
        { gt: 10, lte: 50, label: 'up to 50%', color: '#ee8434' },
        { gt: 50, label: 'over 50%', color: '#b23a0a' },
      ],
    },
    series: {
      type: 'heatmap',
      data: cells,
      progressive: 0,
      itemStyle: { borderColor: '#fff', borderWidth: 0.5 },
    },
  });
}
