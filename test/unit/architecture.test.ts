import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/sandbox.ts';

const MAY_IMPORT = {
  base: ['os'],
  os: [],
  protocol: ['base'],
  config: ['base', 'ssh/host-list.ts'],
  agents: ['base', 'protocol', 'config', 'guard/tools.ts'],
  sessions: ['base', 'protocol'],
  git: ['base', 'os/processes/process-table.ts'],
  // One rule decides which processes may be ended, for hooks as for panes.
  worktree: ['base', 'protocol', 'git', 'os/processes/end-processes.ts'],
  guard: ['base', 'protocol'],
  hosts: ['base', 'protocol'],
  server: ['base', 'protocol', 'config', 'agents', 'guard', 'sessions', 'git', 'worktree', 'hosts'],
  client: ['base', 'protocol', 'hosts'],
  tui: ['base', 'protocol', 'config', 'client', 'ssh/host-list.ts'],
  // A command must find its project before it can find that project's server.
  cli: ['base', 'protocol', 'client', 'hosts', 'guard', 'tui', 'worktree/project/locate.ts', 'config/plain-project.ts'],
};

const ONLY_IN = {
  commander: 'cli/',
  ink: 'tui/',
  unbash: 'guard/shell/',
  react: 'tui/',
  'node-pty': 'sessions/pty.ts',
  '@xterm/headless': 'sessions/',
  'simple-git': 'git/git.ts',
  '@parcel/watcher': 'worktree/status/folder-watch.ts',
};

const read = (path: string) => readFileSync(join(CHECKOUT, path), 'utf8');
const imports = readdirSync(join(CHECKOUT, 'src'), { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...read(`src/${file}`).matchAll(/(?:from |import\()'([^']+)'/g)].map(([, name]) => ({ file, name })),
  );

test('imports point down only', () => {
  const own = imports.filter(({ name }) => /^\..*\.tsx?$/.test(name));
  const upward = own.filter(({ file, name }) => {
    const [layer] = file.split('/');
    const target = normalize(join(dirname(file), name));
    return ![layer, 'base', 'os', ...MAY_IMPORT[layer]].some(
      (allowed) => target === allowed || target.startsWith(`${allowed}/`),
    );
  });
  expect(own.length).toBeGreaterThan(100);
  expect(upward).toEqual([]);
});

test.for(Object.entries(ONLY_IN))('%s is used only in %s', ([library, place]) => {
  const users = imports.filter(({ name }) => name === library).map(({ file }) => file);
  expect(users).not.toEqual([]);
  expect(users.filter((file) => !file.startsWith(place))).toEqual([]);
});
