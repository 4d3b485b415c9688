// A compare-and-set on files, with no lock that a killed process could leave behind. A record is a
// folder, and its value is in the highest `<version>.json`. `link` fails if its target exists, so
// only one writer can create each version.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { StoreEntry } from '../../lease/store.js';

export function readVersioned(folder: string): StoreEntry | undefined {
  for (let tried = 0; ;) {
    const version = newestVersion(namesIn(folder));
    if (version === 0) return undefined;
    try {
      return { version: String(version), value: fs.readFileSync(fileOf(folder, version), 'utf8') };
    } catch (error) {
      // A writer can replace the file between the listing and the read.
      if (!hasCode(error, 'ENOENT') || version === tried) throw error;
      tried = version;
    }
  }
}

export function writeVersioned(folder: string, from: string | undefined, value: string): boolean {
  const version = Number(from ?? 0) + 1;
  if (newestVersion(namesIn(folder)) !== version - 1) return false;
  const created = fs.mkdirSync(folder, { recursive: true });
  const draft = join(folder, `${version}.${randomUUID()}.draft`);
  try {
    writeDurably(draft, value);
    fs.linkSync(draft, fileOf(folder, version));
  } catch (error) {
    // Another writer won. With ENOENT, it has already deleted this draft.
    if (hasCode(error, 'EEXIST', 'ENOENT')) return false;
    throw error;
  } finally {
    fs.rmSync(draft, { force: true });
  }

  // A writer that was paused can re-create a version that has since been replaced and deleted. It
  // has won only if its version is the newest.
  const names = namesIn(folder);
  if (newestVersion(names) !== version) return false;
  syncFolders(folder, created ? dirname(created) : folder);
  for (const name of names) {
    if (Number.parseInt(name) < version) fs.rmSync(join(folder, name), { force: true });
  }
  return true;
}

export function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return [];
    throw error;
  }
}

function newestVersion(names: string[]): number {
  return Math.max(0, ...names.map((name) => Number(/^(\d+)\.json$/.exec(name)?.[1] ?? 0)));
}

function fileOf(folder: string, version: number): string {
  return join(folder, `${version}.json`);
}

function writeDurably(path: string, text: string): void {
  withOpen(path, 'wx', (descriptor) => {
    fs.writeFileSync(descriptor, text);
    fs.fsyncSync(descriptor);
  });
}

/** Makes new names survive a power cut. Windows cannot sync a folder. */
function syncFolders(folder: string, top: string): void {
  if (process.platform === 'win32') return;
  withOpen(folder, 'r', fs.fsyncSync);
  if (folder !== top) syncFolders(dirname(folder), top);
}

function withOpen(path: string, flags: string, use: (descriptor: number) => void): void {
  const descriptor = fs.openSync(path, flags);
  try {
    use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? '');
}
