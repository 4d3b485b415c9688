// Runs suites on other versions of the peers. Each folder beside this file is a set of versions.
//
//   npm run test:peers                               each set, with the suites that it lists
//   npm run test:peers -- oldest test/nest/input -i  one set, with these arguments for Jest
//
// A set is installed in build/peers/<set>, and the checkout is copied below it. So every import,
// in Jest or in a child process, finds the set's packages first and the checkout's after them.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const COPIED_FILES = ['package.json', 'jest.config.js', 'tsconfig.json', 'README.md'];
const COPIED_FOLDERS = ['apps', 'dist', 'docs', 'libs', 'test'];
const LOCK = 'package-lock.json';

const checkout = join(import.meta.dirname, '../..');
const sets = readdirSync(import.meta.dirname).filter((name) => !name.endsWith('.js'));
const read = (...path) => existsSync(join(...path)) && readFileSync(join(...path), 'utf8');

function install(source, home) {
  if (read(source, LOCK) === read(home, 'node_modules', LOCK)) return;
  cpSync(source, home, { recursive: true });
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: home, stdio: 'inherit' });
  // Marks the installation as complete and up to date.
  cpSync(join(source, LOCK), join(home, 'node_modules', LOCK));
}

function passesOn(set, jestArguments) {
  const source = join(import.meta.dirname, set);
  const home = join(checkout, 'build/peers', set);
  const copy = join(home, 'checkout');
  const { description, suites } = JSON.parse(read(source, 'package.json'));
  console.log(`${set}: ${description}`);

  install(source, home);
  rmSync(copy, { recursive: true, force: true });
  for (const name of [...COPIED_FILES, ...COPIED_FOLDERS]) {
    cpSync(join(checkout, name), join(copy, name), { recursive: true });
  }
  const jest = ['run', '-s', 'jest', '--', '--config', join(copy, 'jest.config.js')];
  const selection = jestArguments.length > 0 ? jestArguments : suites;
  return spawnSync('npm', [...jest, ...selection], { stdio: 'inherit' }).status === 0;
}

const [chosen, ...jestArguments] = process.argv.slice(2);
if (chosen && !sets.includes(chosen)) {
  throw new Error(`There is no set "${chosen}". Name one first: ${sets.join(', ')}.`);
}
for (const set of chosen ? [chosen] : sets) {
  if (!passesOn(set, jestArguments)) process.exitCode = 1;
}
