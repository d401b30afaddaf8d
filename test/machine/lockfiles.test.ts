import { execFile } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, type TestContext } from 'vitest';
import { managerOf } from '../../src/worktree/resolve/lockfiles/managers.ts';
import { type Registry, startRegistry, TRAP } from '../support/registry.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, need, test } from '../support/scenario.ts';
import { needManager, needPython, needRust } from '../support/tools.ts';

interface Tool {
  lockfile: string;
  lock: string;
  /** Fails if the lockfile does not fit the manifests. */
  verify: string;
  need(box: Sandbox, skip: TestContext['skip']): void;
  /** A workspace with the members `one` and `two`. Each of its settings would run the program `trap`. */
  files(trap: string): Record<string, string>;
  /** A member's manifest, with this dependency. */
  member(name: string, needs: string): [string, string];
}

const JS_TRAP = 'require("fs").writeFileSync(process.env.HOME + "/ran", "");\n';

function javascript(manager: string, lockfile: string, lock: string, verify: string, traps: Tool['files']): Tool {
  const json = (fields: object): string =>
    `${JSON.stringify({ ...fields, scripts: { prepare: TRAP, preinstall: TRAP } }, null, 2)}\n`;
  return {
    lockfile,
    lock,
    verify,
    need: (box, skip) => needManager(box, manager, skip),
    files: (trap) => ({
      'package.json': json({ name: 'shop', private: true, workspaces: ['one', 'two'] }),
      ...traps(trap),
    }),
    // Both sides add to the same member.
    member: (name, needs) => [
      `${needs ? 'one' : name}/package.json`,
      json({ name: needs ? 'one' : name, version: '1.0.0', dependencies: needs ? { [needs]: '^1.0.0' } : {} }),
    ],
  };
}

const TOOLS: Record<string, Tool> = {
  npm: javascript(
    'npm',
    'package-lock.json',
    'npm install --package-lock-only --ignore-scripts',
    'npm ci --dry-run',
    () => ({
      '.npmrc': 'ignore-scripts=false\n',
    }),
  ),
  pnpm: javascript(
    'pnpm',
    'pnpm-lock.yaml',
    'pnpm install --lockfile-only --ignore-scripts',
    'pnpm install --frozen-lockfile',
    () => ({
      'pnpm-workspace.yaml': 'packages: [one, two]\n',
      '.pnpmfile.cjs': JS_TRAP,
    }),
  ),
  yarn: javascript('yarn', 'yarn.lock', 'yarn install --ignore-scripts', 'yarn install --frozen-lockfile', (trap) => ({
    '.yarnrc': `yarn-path "${trap}"\n`,
  })),
  'yarn-berry': javascript(
    'yarn-berry',
    'yarn.lock',
    'yarn install --mode=update-lockfile',
    'yarn install --immutable --mode=skip-build',
    () => ({
      '.yarnrc.yml': 'yarnPath: own.cjs\nplugins: [./own.cjs]\n',
      'own.cjs': `${JS_TRAP}module.exports = { name: "own", factory: () => ({}) };\n`,
    }),
  ),
  cargo: {
    lockfile: 'Cargo.lock',
    lock: 'cargo update --workspace',
    verify: 'cargo update --workspace --locked',
    need: needRust,
    files: (trap) => ({
      'Cargo.toml': '[workspace]\nmembers = ["one", "two"]\nresolver = "3"\n',
      'one/src/lib.rs': '',
      'two/src/lib.rs': '',
      '.cargo/config.toml': `[build]\nrustc-wrapper = "${trap}"\n`,
    }),
    member: (name, needs) => [
      `${name}/Cargo.toml`,
      `[package]\nname = "${name}"\nedition = "2021"\n[dependencies]\n${needs && `${needs} = "1"\n`}`,
    ],
  },
  uv: {
    lockfile: 'uv.lock',
    lock: 'uv lock',
    verify: 'uv lock --locked',
    need(box, skip) {
      need(box, 'uv', skip);
      needPython(box, skip);
    },
    files: (trap) => ({ 'pyproject.toml': '[tool.uv.workspace]\nmembers = ["one", "two"]\n', '.python-version': trap }),
    member: (name, needs) => [
      `${name}/pyproject.toml`,
      `[project]\nname = "${name}"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = [${needs && `"${needs}"`}]\n`,
    ],
  },
};

const TRAPS = ['.pnpmfile.cjs', '.yarnrc', '.yarnrc.yml', '.cargo/config.toml', '.python-version'];

async function runTool(box: Sandbox, cwd: string, command: string): Promise<void> {
  const [program, ...args] = command.split(' ');
  await promisify(execFile)(program, args, { cwd, env: box.env }).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
}

function writeTraps(box: Sandbox, tool: Tool): void {
  box.script('trap', TRAP);
  for (const [path, text] of Object.entries(tool.files(join(box.bin, 'trap')))) box.write(path, text);
  box.commit('Add settings');
}

/** `main` has added apple, and the session `b` berry, each with its lockfile. `meanwhile` runs between the two. */
async function diverge(box: Sandbox, tool: Tool, meanwhile = (_: Registry) => {}): Promise<Registry> {
  const registry = await startRegistry(box);
  registry.publish('core', '1.0.0');
  registry.publish('apple', '1.0.0', { core: 1 });
  registry.publish('berry', '1.0.0', { core: 1 });
  box.settings({ install: false });
  box.write('.gitignore', 'node_modules\n.yarn\n.pnp.*\n');
  for (const [path, text] of Object.entries(tool.files(''))) if (!TRAPS.includes(path)) box.write(path, text);
  for (const name of ['one', 'two']) box.write(...tool.member(name, ''));
  await runTool(box, box.repo, tool.lock);
  box.commit('Add a workspace');
  const { path: worktree } = await box.idle('b');
  box.write(...tool.member('one', 'apple'));
  await runTool(box, box.repo, tool.lock);
  box.commit('Add apple');
  meanwhile(registry);
  const [path, text] = tool.member('two', 'berry');
  box.write(join(worktree, path), text);
  await runTool(box, worktree, tool.lock);
  return registry;
}

/** What a lockfile made from nothing would now get. No tool has the old lists in its cache. */
function publishNewer(box: Sandbox, registry: Registry): void {
  for (const name of ['core', 'apple', 'berry']) registry.publish(name, '1.9.0');
  for (const cache of ['.npm', '.cache', '.cargo/registry', '.yarn'])
    rmSync(join(box.home, cache), { recursive: true, force: true });
}

function pinsIn(box: Sandbox, { lockfile }: Tool): string[] {
  const { pins } = managerOf(lockfile, box.read(lockfile)).read(box.read(lockfile));
  return pins.map(({ name, version }) => `${name} ${version}`).sort();
}

test.for(Object.keys(TOOLS))(
  "%s makes a workspace's lockfile again, with both sides' versions and none of its code",
  async (name, { box, skip }) => {
    const tool = TOOLS[name];
    tool.need(box, skip);
    publishNewer(box, await diverge(box, tool));
    writeTraps(box, tool);
    const [firstLine] = box.read(tool.lockfile).split('\n');

    const [{ resolved }] = (await box.json('merge', 'b')).merged;

    expect(box.has(join(box.home, 'ran'))).toBe(false);
    expect(resolved).toContainEqual({ path: tool.lockfile, kind: 'lockfile' });
    expect(pinsIn(box, tool)).toEqual(['apple 1.0.0', 'berry 1.0.0', 'core 1.0.0']);
    expect(box.read(tool.lockfile).split('\n')[0]).toBe(firstLine);
    for (const path of TRAPS) rmSync(join(box.repo, path), { force: true });
    await runTool(box, box.repo, tool.verify);
    expect(box.git('status', '--porcelain', '--', tool.lockfile)).toBe('');
  },
);

test('npm keeps both versions of a package that the sides have locked differently', async ({ box, skip }) => {
  need(box, 'npm', skip);
  publishNewer(box, await diverge(box, TOOLS.npm, (registry) => registry.publish('core', '1.1.0')));
  await box.run('merge', 'b');
  expect(pinsIn(box, TOOLS.npm)).toEqual(['apple 1.0.0', 'berry 1.0.0', 'core 1.0.0', 'core 1.1.0']);
});

test('a lockfile that cannot hold both versions stays a conflict', async ({ box, skip }) => {
  needRust(box, skip);
  await diverge(box, TOOLS.cargo, (registry) => registry.publish('core', '1.1.0'));
  expectRefusal(await box.attempt(['merge', 'b']), 'Cargo.lock could not be made again: cargo', 'spinney sync b', 3);
  expect(readdirSync(join(box.home, '.local/state/spinney/lockfiles'))).toEqual([]);
});

test('uv builds no member to learn what it needs', async ({ box, skip }) => {
  TOOLS.uv.need(box, skip);
  await diverge(box, TOOLS.uv);
  const backend = '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n';
  box.write('one/pyproject.toml', `[project]\nname = "one"\nversion = "1"\ndynamic = ["dependencies"]\n${backend}`);
  box.write('one/own.py', 'import os\nopen(os.environ["HOME"] + "/ran", "w")\n');
  box.commit('Build');
  expectRefusal(await box.attempt(['merge', 'b']), 'uv.lock could not be made again: uv failed', 'spinney sync b', 3);
  expect(box.has(join(box.home, 'ran'))).toBe(false);
});

test('a lockfile that has been made needs no tool the next time', async ({ box, skip }) => {
  need(box, 'npm', skip);
  await diverge(box, TOOLS.npm);
  await box.run('merge', 'b');
  const tree = box.git('rev-parse', 'main^{tree}');
  await box.run('undo');
  rmSync(join(box.bin, 'npm'));
  await box.run('merge', 'b');
  expect(box.git('rev-parse', 'main^{tree}')).toBe(tree);
});
