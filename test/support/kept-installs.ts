import { execFile } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { range } from 'es-toolkit';
import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import { startRegistry } from './registry.ts';
import { placeOf, type Sandbox } from './sandbox.ts';
import { ready } from './setting-up.ts';

export const SETTINGS = { spare: true, worktreeDir: '.spinney/worktrees' };
export const STORE = '.git/spinney/installs';
export const MOVED = 'Moved in a ready install';
export const COPIED = 'Copied a kept install';

/** Work at low priority gets little of a busy machine. */
export const BACKGROUND_PATIENCE_MS = 100_000;
/** Enough that the install is worth keeping. */
const FILLERS = range(24).map((at) => `filler-${at}`);
const NOTE = `sh -c 'echo "$npm_package_name $npm_lifecycle_event $npm_command $PWD $(cat "$INIT_CWD/schema.txt")"'`;
const LOGGED = `${NOTE} >> "$INIT_CWD/scripts.log"`;

/** The install scripts of the project's dependencies. Spinney knows the last two by name. */
const BUILT = {
  // As Prisma does.
  generator: `${NOTE} > client.txt`,
  esbuild: 'echo built >> binary.txt',
  // As node-gyp does.
  bcrypt: 'pwd >> Makefile',
};

export function writeJson(box: Sandbox, path: string, value: object): void {
  box.write(path, `${JSON.stringify(value, null, 2)}\n`);
}

/** Not in step, since the registry is in this process. */
export async function runIn(box: Sandbox, cwd: string, [program, ...args]: string[], env = {}): Promise<void> {
  await promisify(execFile)(program, args, { cwd, env: { ...box.env, ...env } }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
}

const LOCK = {
  npm: ['npm', 'install', '--package-lock-only', '--ignore-scripts'],
  pnpm: ['pnpm', 'install', '--lockfile-only', '--ignore-scripts'],
  yarn: ['yarn', 'install', '--ignore-scripts'],
  'yarn-berry': ['yarn', 'install', '--mode=update-lockfile'],
};

/** Writes the lockfile again, and commits. */
export async function relock(box: Sandbox, manager: string): Promise<void> {
  await runIn(box, box.repo, LOCK[manager]);
  box.commit('Lock the dependencies');
}

/**
 * Commits a workspace with install scripts at every level, unless it is `plain`. Its member `prices` has a program, and
 * a version of `tool` of its own. The registry also has `extra`.
 */
export async function commitProject(box: Sandbox, manager: string, { plain = false } = {}): Promise<void> {
  box.settings(SETTINGS);
  const registry = await startRegistry(box);
  for (const name of [...FILLERS, 'extra']) registry.publish(name, '1.0.0', {}, { scripts: {} });
  for (const version of ['1.0.0', '2.0.0'])
    registry.publish('tool', version, {}, { scripts: {}, bin: { tool: 'index.js' } });
  const built = plain ? [] : Object.keys(BUILT);
  for (const name of built) registry.publish(name, '1.0.0', { tool: 1 }, { scripts: { postinstall: BUILT[name] } });

  const scripts = (...events: string[]) => Object.fromEntries(plain ? [] : events.map((event) => [event, LOGGED]));
  const dependencies = Object.fromEntries([...FILLERS, ...built, 'tool'].map((name) => [name, '1.0.0']));
  writeJson(box, 'package.json', {
    name: 'shop',
    private: true,
    workspaces: ['packages/*'],
    scripts: scripts('preinstall', 'postinstall', 'preprepare', 'prepare'),
    dependencies: { ...dependencies, prices: manager === 'pnpm' ? 'workspace:*' : '1.0.0' },
  });
  writeJson(box, 'packages/prices/package.json', {
    name: 'prices',
    version: '1.0.0',
    ...(!plain && { bin: 'cli.js' }),
    scripts: scripts('postinstall', 'prepare'),
    dependencies: { tool: '2.0.0' },
  });
  box.write('packages/prices/cli.js', '#!/usr/bin/env node\n', 0o755);
  box.write('schema.txt', 'first\n');
  box.write('.gitignore', ['.env', '.npmrc', '.yarn/', 'node_modules/', 'scripts.log', ''].join('\n'));
  if (manager === 'pnpm')
    writeJson(box, 'pnpm-workspace.yaml', {
      packages: ['packages/*'],
      onlyBuiltDependencies: built,
    });
  if (manager === 'yarn-berry') box.write('.yarnrc.yml', 'nodeLinker: node-modules\nenableScripts: true\n');
  await relock(box, manager);
}

/** Starts a session, and returns what its pane showed by the time that its program ran. */
export async function setUp(box: Sandbox, name: string): Promise<string> {
  await ready(box, name);
  return box.pane(name, { history: true });
}

/** Waits until this many installs are kept, and one has a ready copy. Returns the path of that. */
export async function untilReady(box: Sandbox, count = 1): Promise<string> {
  return eventually(() => {
    const kept = readdirSync(join(box.repo, STORE)).map((name) => join(box.repo, STORE, name));
    expect(kept.filter((folder) => box.has(join(folder, 'install.json')))).toHaveLength(count);
    expect(kept).toHaveLength(count);
    const usedAt = (folder: string): number => lstatSync(join(folder, 'install.json')).mtimeMs;
    const ready = join(kept.sort((one, other) => usedAt(other) - usedAt(one))[0], 'ready');
    expect(box.has(ready)).toBe(true);
    return ready;
  }, BACKGROUND_PATIENCE_MS);
}

/** Has the npm on the PATH run a line of shell first, in which `real` is the real one. */
export function wrapNpm(box: Sandbox, first: string): void {
  rmSync(join(box.bin, 'npm'));
  box.script('npm', `real() { "${placeOf('npm')}" "$@"; }\n${first}\nreal "$@"`);
}

/**
 * Has npm's install kept, by starting the `others` while that of "first" is held up. That does not depend on a busy
 * machine finding time for work at low priority. Each "npm ci" is noted in ~/installs.
 */
export async function keepInstall(box: Sandbox, others = ['other']): Promise<void> {
  const wait = 'until [ -e "$HOME/kept" ] || [ ! -e "$HOME" ]; do sleep 0.05; done';
  wrapNpm(box, `[ "$1" != ci ] || echo "$*" >> "$HOME/installs"\n[ "$*" != ci ] || ${wait}`);
  await box.idle('first');
  await eventually(() => expect(box.has(join(box.home, 'installs'))).toBe(true));
  await Promise.all(others.map((name) => ready(box, name)));
  box.write(join(box.home, 'kept'), '');
  await box.until('running', 'first');
  await untilReady(box);
}

/** When a manager last ran, which two fresh installs do not agree on either. */
const TIMES = /(prunedAt"?: |lastValidatedTimestamp": ).*/g;
/** Caches that hold the checkout's path and the time in a packed form. */
const PACKED = /install-state\.gz$|\/uv_cache\.json$/;

/** Every entry of a checkout, with its mode, its number of hard links, and its bytes or its target. */
export function describeCheckout(checkout: string, folder = ''): Record<string, string> {
  const entries = readdirSync(join(checkout, folder)).flatMap((name) => {
    const path = join(folder, name);
    if (path === '.git') return [];
    const stats = lstatSync(join(checkout, path));
    const mode = stats.mode.toString(8);
    if (stats.isDirectory()) return [[path, mode], ...Object.entries(describeCheckout(checkout, path))];
    const read = stats.isSymbolicLink() ? readlinkSync : readFileSync;
    const text = PACKED.test(path) ? '' : `${read(join(checkout, path), 'latin1')}`;
    return [[path, `${mode} ${stats.nlink} ${text.replaceAll(checkout, 'CHECKOUT').replace(TIMES, '$1')}`]];
  });
  return Object.fromEntries(entries);
}
