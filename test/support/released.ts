import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Version 0.1.0, which stores format 1. */
const RELEASE = '45c9488';

/** Builds the library of the last release from git, once, and returns its folder. */
export function releasedLibrary() {
  const parent = resolve('build/released');
  const folder = join(parent, RELEASE);
  if (existsSync(folder)) return folder;

  mkdirSync(parent, { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  const input = execFileSync('git', ['archive', `${RELEASE}:libs/snowflake/src`]);
  execFileSync('tar', ['-x', '-C', draft], { input });
  const compilerOptions = { target: 'es2023', module: 'nodenext', noCheck: true, types: [] };
  const files = ['core.ts', 'postgres.ts', 'etcd.ts', 'zookeeper.ts'];
  writeFileSync(join(draft, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', draft]);
  try {
    renameSync(draft, folder);
  } catch {
    // Another suite has built it meanwhile.
    rmSync(draft, { recursive: true });
  }
  return folder;
}
