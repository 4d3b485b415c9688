// `node bundle.mjs <esbuild|webpack> <folder>` bundles and minifies out/main.js, and prints the path of
// the result. Every setting here is one that Nest needs without this package.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

const [bundler, folder] = process.argv.slice(2);
const OPTIONAL_FOR_NEST = [
  '@nestjs/microservices',
  '@nestjs/websockets',
  'class-transformer',
  'class-validator',
];

const DEFINE_REQUIRE = `import { createRequire } from 'node:module';
const require = createRequire(import.meta.url);`;

const BUNDLERS = {
  async esbuild() {
    const { build } = await import('esbuild');
    const isEsm = JSON.parse(readFileSync('package.json', 'utf8')).type === 'module';
    const outfile = join(folder, isEsm ? 'main.mjs' : 'main.cjs');
    await build({
      entryPoints: ['out/main.js'],
      outfile,
      bundle: true,
      minify: true,
      platform: 'node',
      external: OPTIONAL_FOR_NEST,
      ...(isEsm && { format: 'esm', banner: { js: DEFINE_REQUIRE } }),
    });
    return outfile;
  },

  async webpack() {
    const { default: webpack } = await import('webpack');
    const stats = await promisify(webpack)({
      entry: './out/main.js',
      output: { path: folder, filename: 'main.cjs' },
      mode: 'production',
      target: 'node',
      plugins: [
        new webpack.IgnorePlugin({ resourceRegExp: RegExp(`^(${OPTIONAL_FOR_NEST.join('|')})`) }),
      ],
    });
    if (stats.hasErrors()) throw new Error(stats.toString('errors-only'));
    return join(folder, 'main.cjs');
  },
};

process.stdout.write(await BUNDLERS[bundler]());
