import { execFileSync } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { expect, type TestContext } from 'vitest';
import { detectInstalls } from '../../src/worktree/setup/detect-installs.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { need, test } from '../support/scenario.ts';
import { needManager, needPython, needRust, TOOLS } from '../support/tools.ts';

const OFFLINE = {
  npm_config_offline: 'true',
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
  npm_config_manage_package_manager_versions: 'false',
  YARN_ENABLE_NETWORK: 'false',
  YARN_ENABLE_TELEMETRY: 'false',
  UV_OFFLINE: '1',
  PIP_NO_INDEX: '1',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
};

function run(box: Sandbox, cwd: string, [program, ...args]: string[], env = {}): string {
  const options = { cwd, env: { ...box.env, ...OFFLINE, ...env }, encoding: 'utf8', stdio: 'pipe' } as const;
  try {
    return execFileSync(program.includes('/') ? join(cwd, program) : program, args, options).trim();
  } catch (error) {
    // pnpm and yarn berry explain themselves on stdout.
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** Commits, and adds a worktree where Spinney does: inside the main checkout, whose packages are a trap. */
function addWorktree(box: Sandbox): string {
  box.write('.gitignore', ['.spinney/', 'node_modules/', '.venv/', '__pycache__/', '.yarn/', '.pnp.*', ''].join('\n'));
  box.commit('Add a project');
  box.git('worktree', 'add', '--quiet', '-b', 'task', box.in('task'));
  return box.in('task');
}

/** Returns the managers that it ran. */
async function install(box: Sandbox, worktree: string): Promise<string[]> {
  const installs = await detectInstalls(worktree, box.git('-C', worktree, 'ls-files').split('\n'));
  for (const { folder, commands, env } of installs) {
    for (const command of commands) run(box, join(worktree, folder), command, env);
  }
  return installs.map(({ manager }) => manager);
}

function expectUntouched(box: Sandbox, worktree: string): void {
  for (const checkout of [worktree, box.repo]) {
    expect(box.git('-C', checkout, 'status', '--porcelain', '--untracked-files=all')).toBe('');
  }
}

function writeJson(box: Sandbox, path: string, value: object): void {
  box.write(path, `${JSON.stringify(value, null, 2)}\n`);
}

function writePackage(box: Sandbox, folder: string, name: string): void {
  writeJson(box, `${folder}/package.json`, { name, version: '1.0.0' });
  box.write(`${folder}/index.js`, 'module.exports = __filename;\n');
}

/** A workspace whose top depends on its one member. */
function writeWorkspace(box: Sandbox, manager: string, fields = {}): void {
  const dependencies = { prices: manager === 'pnpm' ? 'workspace:*' : '1.0.0' };
  writeJson(box, 'package.json', { name: 'shop', private: true, workspaces: ['packages/*'], dependencies, ...fields });
  writePackage(box, 'packages/prices', 'prices');
  if (manager === 'pnpm') box.write('pnpm-workspace.yaml', 'packages:\n  - packages/*\n');
}

function lock(box: Sandbox, manager: string, folder = box.repo): void {
  run(box, folder, [TOOLS[manager]?.[0] ?? manager, 'install']);
}

function resolvePrices(box: Sandbox, manager: string, folder: string): string {
  // Berry's default is Plug'n'Play, which has no node_modules.
  return run(box, folder, [...(manager === 'yarn-berry' ? ['yarn'] : []), 'node', '-p', 'require("prices")']);
}

const MANAGERS = ['npm', 'pnpm', 'yarn', 'yarn-berry'];

test.for(MANAGERS)("%s links a workspace to the worktree's own packages", async (manager, { box, skip }) => {
  needManager(box, manager, skip);
  writeWorkspace(box, manager);
  lock(box, manager);
  const worktree = addWorktree(box);

  expect(await install(box, worktree)).toEqual([manager]);
  expect(resolvePrices(box, manager, worktree)).toBe(join(worktree, 'packages/prices/index.js'));
  expect(lstatSync(join(worktree, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()).toBeFalsy();
  expectUntouched(box, worktree);
});

test.for([
  ['npm', undefined],
  ['pnpm', undefined],
  ['yarn', 'yarn@1.22.22'],
])('%s makes no lockfile where there is none', async ([manager, packageManager], { box, skip }) => {
  needManager(box, manager, skip);
  writeWorkspace(box, manager, { packageManager });
  const worktree = addWorktree(box);

  expect(await install(box, worktree)).toEqual([manager]);
  expect(resolvePrices(box, manager, worktree)).toBe(join(worktree, 'packages/prices/index.js'));
  expectUntouched(box, worktree);
});

test.for([
  ['npm', /in sync/],
  ['pnpm', /OUTDATED_LOCKFILE/],
  ['yarn', /lockfile needs to be updated/],
  ['yarn-berry', /lockfile would have been modified/],
] as const)('%s fails on a stale lockfile, and leaves it as it is', async ([manager, complaint], { box, skip }) => {
  needManager(box, manager, skip);
  writeWorkspace(box, manager);
  lock(box, manager);
  writePackage(box, 'taxes', 'taxes');
  const manifest = JSON.parse(box.read('package.json'));
  writeJson(box, 'package.json', { ...manifest, dependencies: { ...manifest.dependencies, taxes: 'file:./taxes' } });
  const worktree = addWorktree(box);

  await expect(install(box, worktree)).rejects.toThrow(complaint);
  expectUntouched(box, worktree);
});

test("yarn classic does not rewrite berry's lockfile", async ({ box, skip }) => {
  needManager(box, 'yarn-berry', skip);
  writeWorkspace(box, 'yarn-berry');
  lock(box, 'yarn-berry');
  const worktree = addWorktree(box);
  needManager(box, 'yarn', skip);

  await expect(install(box, worktree)).rejects.toThrow('Command "plugin" not found');
  expectUntouched(box, worktree);
});

test('pnpm installs the worktree, not a workspace that only the main checkout has', async ({ box, skip }) => {
  needManager(box, 'pnpm', skip);
  writeJson(box, 'package.json', { name: 'shop', dependencies: { prices: 'link:prices' } });
  writePackage(box, 'prices', 'prices');
  lock(box, 'pnpm');
  const worktree = addWorktree(box);
  box.write('pnpm-workspace.yaml', 'packages:\n  - packages/*\n');
  box.commit('Become a workspace');

  await install(box, worktree);
  expect(resolvePrices(box, 'pnpm', worktree)).toBe(join(worktree, 'prices/index.js'));
  expectUntouched(box, worktree);
});

test.for(MANAGERS)('%s installs a member with a lockfile of its own only once', async (manager, { box, skip }) => {
  needManager(box, manager, skip);
  writePackage(box, 'packages/ui', 'ui');
  lock(box, manager, join(box.repo, 'packages/ui'));
  writeWorkspace(box, manager);
  lock(box, manager);
  const worktree = addWorktree(box);

  expect(await install(box, worktree)).toEqual([manager]);
  expect(resolvePrices(box, manager, worktree)).toBe(join(worktree, 'packages/prices/index.js'));
});

/** Prints the names of the workspace's members. */
const LIST_MEMBERS = {
  npm: ['npm', 'pkg', 'get', 'name', '--workspaces'],
  pnpm: ['pnpm', 'list', '--recursive', '--depth=-1', '--json'],
  yarn: ['yarn', 'workspaces', 'info'],
  'yarn-berry': ['yarn', 'workspaces', 'list', '--json'],
};

test.for(MANAGERS)('a negated folder is installed apart unless %s counts it in', async (manager, { box, skip }) => {
  needManager(box, manager, skip);
  writePackage(box, 'packages/legacy', 'legacy');
  lock(box, manager, join(box.repo, 'packages/legacy'));
  const workspaces = ['packages/*', '!packages/legacy'];
  writeWorkspace(box, manager, { workspaces });
  if (manager === 'pnpm') writeJson(box, 'pnpm-workspace.yaml', { packages: workspaces });
  lock(box, manager);
  const worktree = addWorktree(box);

  const isMember = run(box, box.repo, LIST_MEMBERS[manager]).includes('"legacy"');
  expect(await install(box, worktree)).toEqual(isMember ? [manager] : [manager, manager]);
  expect(resolvePrices(box, manager, worktree)).toBe(join(worktree, 'packages/prices/index.js'));
});

function needCargo(box: Sandbox, skip: TestContext['skip']): (folder: string, name: string, rest?: string) => void {
  needRust(box, skip);
  return (folder, name, rest = '') => {
    box.write(join(folder, 'Cargo.toml'), `[package]\nname = "${name}"\nversion = "1.0.0"\n${rest}`);
    box.write(join(folder, 'src/lib.rs'), '');
  };
}

test('cargo fetches for a workspace and for the crate that it excludes', async ({ box, skip }) => {
  const writeCrate = needCargo(box, skip);
  for (const name of ['core', 'fuzz']) {
    writeCrate(`crates/${name}`, name, name === 'fuzz' ? '[workspace]\n' : '');
    run(box, join(box.repo, 'crates', name), ['cargo', 'generate-lockfile']);
  }
  writeCrate('.', 'shop', '[workspace]\nmembers = [\n  "crates/*", # all\n]\nexclude = ["crates/fuzz"]\n');
  run(box, box.repo, ['cargo', 'generate-lockfile']);

  expect(await install(box, addWorktree(box))).toEqual(['cargo', 'cargo']);
});

test('cargo fetches a locked git dependency, and takes a path dependency from the worktree', async ({ box, skip }) => {
  const writeCrate = needCargo(box, skip);
  const taxes = join(box.folder, 'taxes');
  writeCrate(taxes, 'taxes');
  box.git('-C', taxes, 'init', '--quiet');
  box.commit('First', taxes);
  writeCrate('prices', 'prices');
  writeCrate('.', 'shop', `[dependencies]\nprices = { path = "prices" }\ntaxes = { git = "file://${taxes}" }\n`);
  run(box, box.repo, ['cargo', 'generate-lockfile'], { CARGO_HOME: join(box.folder, 'other-cargo') });
  const worktree = addWorktree(box);
  const metadata = () => run(box, worktree, ['cargo', 'metadata', '--format-version=1', '--frozen']);
  expect(metadata).toThrow(/offline/);

  expect(await install(box, worktree)).toEqual(['cargo']);
  const prices = JSON.parse(metadata()).packages.find(({ name }) => name === 'prices');
  expect(prices.manifest_path).toBe(join(worktree, 'prices/Cargo.toml'));
  expectUntouched(box, worktree);
});

/** A build backend with no needs of its own, since setuptools would have to be downloaded. */
const BACKEND = `import os, zipfile

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = "prices-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("prices.pth", os.getcwd())
        wheel.writestr("prices-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: prices\\nVersion: 1.0\\n")
        wheel.writestr("prices-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("prices-1.0.dist-info/RECORD", "")
    return name
`;

test('uv installs a member with a lockfile of its own through its workspace', async ({ box, skip }) => {
  need(box, 'uv', skip);
  needPython(box, skip);
  const project = (name: string) => `[project]\nname = "${name}"\nversion = "1.0"\nrequires-python = ">=3.8"\n`;
  const build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n';
  box.write('libs/prices/pyproject.toml', project('prices') + build);
  box.write('libs/prices/backend.py', BACKEND);
  box.write('libs/prices/prices.py', '');
  box.write('libs/apart/pyproject.toml', project('apart'));
  for (const name of ['prices', 'apart']) run(box, join(box.repo, 'libs', name), ['uv', 'lock']);
  box.write(
    'pyproject.toml',
    `${project('shop')}[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/apart"]\n`,
  );
  run(box, box.repo, ['uv', 'lock']);
  const worktree = addWorktree(box);

  expect(await install(box, worktree)).toEqual(['uv', 'uv']);
  const where = ['.venv/bin/python', '-c', 'import prices; print(prices.__file__)'];
  expect(run(box, worktree, where)).toBe(join(worktree, 'libs/prices/prices.py'));
  expect(box.has(join(worktree, 'libs/apart/.venv'))).toBe(true);
});

test("pip installs into a venv in the worktree's subfolder", async ({ box, skip }) => {
  needPython(box, skip);
  box.write('services/api/requirements.txt', '-e ../../prices\n');
  box.write(
    'prices/pyproject.toml',
    '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
  );
  box.write('prices/backend.py', BACKEND);
  box.write('prices/prices.py', '');
  const worktree = addWorktree(box);

  expect(await install(box, worktree)).toEqual(['pip']);
  const where = ['.venv/bin/python', '-c', 'import prices; print(prices.__file__)'];
  expect(run(box, join(worktree, 'services/api'), where)).toBe(join(worktree, 'prices/prices.py'));
  expectUntouched(box, worktree);
});
