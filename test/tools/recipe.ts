import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const folder = new URL('../../build/recipes/', import.meta.url);

/** The text of a page in docs/, from a heading to the next one of the second level. */
export function section(heading: string, page: string): string {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return text.split(`# ${heading}\n`)[1].split('\n## ')[0];
}

/** Imports the code under a heading, just as the page has it. */
export function recipe(heading: string, page = 'other-tools.md'): Promise<any> {
  const file = new URL(`${heading.replace(/\W+/g, '-')}.ts`, folder);
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, /```ts\n(.*?)```/s.exec(section(heading, page))![1]);
  return import(fileURLToPath(file));
}
