import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';

export const checkout = fileURLToPath(new URL('../..', import.meta.url));

export type Packed = Awaited<ReturnType<typeof pack>>;

/** Runs a program to its end and returns what it printed. A failure carries both streams. */
export async function run(cwd: string, [program, ...args]: string[], env = {}): Promise<string> {
  // `npm run -s` would silence this npm's errors, and Swagger UI's install script reports home.
  const overrides = { npm_config_loglevel: 'warn', SCARF_ANALYTICS: 'false' };
  const options = { cwd, env: { ...process.env, ...overrides, ...env } };
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout: string };
    throw new Error(`${message}\n${stdout}`, { cause: error });
  }
}

/** Commits and packs a copy of the work tree, so that nothing is built in the checkout itself. */
export async function pack() {
  const root = mkdtempSync(join(tmpdir(), 'snowflake-package-'));
  const repository = join(root, 'repository');
  const files = await run(checkout, ['git', 'ls-files', '-z', '-co', '--exclude-standard']);
  for (const file of files.split('\0')) {
    if (file && existsSync(join(checkout, file))) {
      cpSync(join(checkout, file), join(repository, file));
    }
  }
  const settings = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgsign=false'];
  const git = ['git', ...settings.flatMap((setting) => ['-c', setting])];
  await run(repository, [...git, 'init']);
  await run(repository, [...git, 'add', '.']);
  await run(repository, [...git, 'commit', '-m', 'Work tree']);

  symlinkSync(join(checkout, 'node_modules'), join(repository, 'node_modules'), 'junction');
  const [report] = JSON.parse(await run(repository, ['npm', 'pack', '--json']));
  const tarball = join(repository, report.filename);

  return {
    tarball,
    gitUrl: `git+${pathToFileURL(repository).href}`,
    files: (report.files as { path: string }[]).map(({ path }) => path),
    /** Lays folders of ./apps over each other and installs the package there, as a user does. */
    async install(folders: string[], source = tarball, ...flags: string[]) {
      const app = mkdtempSync(join(root, 'app-'));
      for (const folder of folders) {
        cpSync(join(checkout, 'test/package/apps', folder), app, { recursive: true });
      }
      await run(app, ['npm', 'install', source, ...flags]);
      return app;
    },
    remove: () => rmSync(root, { recursive: true, force: true }),
  };
}
