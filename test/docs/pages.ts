import { readdirSync, readFileSync } from 'node:fs';

export const MANUAL = readdirSync('docs')
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

export const textOf = (page: string) => readFileSync(page, 'utf8');
