// Brings a checkout up to date before it runs: installs and builds, but only what is missing or stale.
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command, ...args) {
  // Progress goes to stderr, so that `npm start -- ls --json` prints only its result.
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) run('npm', 'ci', '--include=dev');

const sources = readdirSync('src', { recursive: true }).map((file) => join('src', file));
const inputs = [...sources, 'package.json', 'scripts/build.js'];
if (changedAt('dist/cli.js') < Math.max(...inputs.map(changedAt))) run(process.execPath, 'scripts/build.js');
