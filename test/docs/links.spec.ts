import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from '@jest/globals';
import { MANUAL, textOf } from './pages.js';

const proseOf = (page: string) => textOf(page).replace(/^ *```.*?^ *```/gms, '');
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it.each(['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...MANUAL])(
  '%s links only to what exists',
  (page) => {
    const links = [...proseOf(page).matchAll(/]\((?!https?:)(.*?)\)/g)].map(([, link]) => link);
    const broken = links.filter((link) => {
      const [path, anchor] = link.split('#');
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  },
);

it('reaches every page from the README', () => {
  expect(MANUAL.filter((page) => !textOf('README.md').includes(`(${page})`))).toEqual([]);
});
