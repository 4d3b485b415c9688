import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const folder = new URL('../../build/recipes/', import.meta.url);

/** The text under a heading of a page in docs/. */
export function section(heading: string, page: string): string {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return text.split('\n## ').find((part) => part.startsWith(`${heading}\n`))!;
}

/** Imports the code under a heading, just as the page has it. */
export function recipe(heading: string, page = 'other-tools.md'): Promise<any> {
  const file = new URL(`${heading.replace(/\W+/g, '-')}.ts`, folder);
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, /```ts\n(.*?)```/s.exec(section(heading, page))![1]);
  return import(fileURLToPath(file));
}
