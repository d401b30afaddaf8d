import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { countBy } from 'es-toolkit';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/sandbox.ts';

/** Beside `base`, which all may import. */
const MAY_IMPORT = {
  base: [],
  os: [],
  git: ['os'],
  protocol: ['os'],
  config: ['ssh/host-list.ts'],
  guard: ['protocol'],
  terminal: ['protocol'],
  agents: ['os', 'protocol', 'config'],
  sessions: ['os', 'protocol', 'terminal'],
  worktree: ['os', 'protocol', 'git'],
  ssh: ['os', 'protocol'],
  forge: ['os', 'protocol'],
  server: ['os', 'protocol', 'config', 'agents', 'guard', 'terminal', 'sessions', 'git', 'worktree', 'ssh', 'forge'],
  client: ['os', 'protocol', 'ssh'],
  tui: ['os', 'protocol', 'config', 'terminal', 'client', 'ssh/host-list.ts'],
  cli: [
    ...['os', 'protocol', 'terminal', 'client', 'ssh', 'guard', 'tui'],
    // A command must find its project before it can find that project's server.
    ...['worktree/project/locate.ts', 'config/plain-project.ts'],
    // The editor is the user's own, whichever machine a session is on.
    'config/settings.ts',
  ],
};

const ONLY_IN = {
  commander: 'cli/',
  ink: 'tui/',
  unbash: 'guard/shell/',
  react: 'tui/',
  '@xterm/headless': 'terminal/emulator/',
  'simple-git': 'git/git.ts',
  '@parcel/watcher': 'worktree/watch/fs-events.ts',
};

const MAX_FILES_IN_A_FOLDER = 20;
const LISTS_OF_LIKE_THINGS = ['cli/commands'];

const SOURCE = join(CHECKOUT, 'src');
const files = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file));
const imports = files.flatMap((file) =>
  [...readFileSync(join(SOURCE, file), 'utf8').matchAll(/(?:from |import[ (])'([^']+)'/g)].map(([, name]) => ({
    file,
    name,
  })),
);
const ownImports = imports
  .filter(({ name }) => /^\..*\.tsx?$/.test(name))
  .map(({ file, name }) => ({ file, target: normalize(join(dirname(file), name)) }));

/** The first circle of imports that there is, as the files along it. */
function findCircle(edges) {
  const cleared = new Set();
  const search = (path) => {
    const file = path.at(-1);
    if (path.indexOf(file) < path.length - 1) return path.slice(path.indexOf(file));
    if (cleared.has(file)) return undefined;
    cleared.add(file);
    return edges
      .filter((edge) => edge.file === file)
      .map(({ target }) => search([...path, target]))
      .find(Boolean);
  };
  return edges.map(({ file }) => search([file])).find(Boolean);
}

test('imports point down only', () => {
  const upward = ownImports.filter(({ file, target }) => {
    const [layer] = file.split('/');
    return ![layer, 'base', ...MAY_IMPORT[layer]].some((place) => target === place || target.startsWith(`${place}/`));
  });
  expect(ownImports.length).toBeGreaterThan(100);
  expect(upward).toEqual([]);
});

test('no files import each other in a circle, even for types alone', () => {
  expect(findCircle(ownImports)).toBeUndefined();
});

test('a circle would be found', () => {
  const { file, target } = ownImports[0];
  expect(findCircle([...ownImports, { file: target, target: file }])).toEqual(expect.arrayContaining([file, target]));
});

test('a folder with many files has subfolders', () => {
  const crowded = Object.entries(countBy(files, dirname)).filter(([, count]) => count > MAX_FILES_IN_A_FOLDER);
  expect(crowded.map(([folder]) => folder)).toEqual(LISTS_OF_LIKE_THINGS);
});

test.for(Object.entries(ONLY_IN))('%s is used only in %s', ([library, place]) => {
  const users = imports.filter(({ name }) => name === library).map(({ file }) => file);
  expect(users).not.toEqual([]);
  expect(users.filter((file) => !file.startsWith(place))).toEqual([]);
});
