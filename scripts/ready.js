// Brings a checkout up to date before it runs: installs and builds, but only what is missing or stale.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './run.js';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) run('npm', 'ci', '--include=dev');

const filesUnder = (folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file));
const inputs = [...filesUnder('src'), ...filesUnder('scripts'), 'package.json'];
if (changedAt('dist/cli.js') < Math.max(...inputs.map(changedAt))) run(process.execPath, 'scripts/build.js');
