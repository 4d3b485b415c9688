import type { Layout } from '../id/layout.js';

/** What the options common to all commands select. */
export interface Format {
  layout: Layout;
  json: boolean;
}

/** Resolves once the text has left the process, so that a slow reader slows the command. */
export function write(stream: NodeJS.WritableStream, text: string): Promise<void> {
  if (text === '') return Promise.resolve();
  return new Promise((resolve, reject) => {
    stream.write(text, (error) => (error ? reject(error) : resolve()));
  });
}

export function print(lines: string[]): Promise<void> {
  return write(process.stdout, lines.length === 0 ? '' : `${lines.join('\n')}\n`);
}

/** A line for standard error. */
export function complaint(message: string): string {
  return `snowflake-id: ${message}\n`;
}

export function describeId(id: string, { layout, json }: Format): string {
  const { timestamp, datacenterId, workerId, sequence } = layout.decode(id);
  if (json) {
    // An ID that decodes has only digits, and JSON.stringify would take half of the command's time.
    return `{"id":"${id}","timestamp":${timestamp},"datacenterId":${datacenterId},"workerId":${workerId},"sequence":${sequence}}`;
  }
  const datacenter = layout.datacenterBits > 0 ? `  datacenter ${datacenterId}` : '';
  return `${id}  ${isoTime(timestamp)}${datacenter}  worker ${workerId}  sequence ${sequence}`;
}

export function isoTime(unixMs: number): string {
  return new Date(unixMs).toISOString();
}

export function alignColumns(rows: string[][]): string[] {
  const widths = rows[0].map((_, column) =>
    rows.reduce((width, row) => Math.max(width, row[column].length), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]))
      .join('  ')
      .trimEnd(),
  );
}
