import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { detectInstalls, type Install } from '../../src/worktree/setup/detect-installs.ts';
import { RECIPES } from '../../src/worktree/setup/package-managers.ts';

let checkout: string;
beforeEach(() => {
  checkout = mkdtempSync(join(tmpdir(), 'spy-'));
});
afterEach(() => rmSync(checkout, { recursive: true }));

/** `names` are separated by spaces, and are empty files unless `contents` has them. */
function detect(names: string, contents: Record<string, string> = {}, absent: string[] = []): Promise<Install[]> {
  for (const name of names.split(' ')) {
    mkdirSync(dirname(join(checkout, name)), { recursive: true });
    writeFileSync(join(checkout, name), contents[name] ?? '');
  }
  return detectInstalls(checkout, [...names.split(' '), ...absent]);
}

const places = (installs: Install[]) => installs.map(({ folder, manager }) => `${folder}:${manager}`);
const line = (commands: string[][]) => commands.map((command) => command.join(' ')).join('; ');
const naming = (packageManager: unknown) => ({ 'package.json': JSON.stringify({ packageManager }) });

const BERRY = { 'yarn.lock': '# Generated\n\n__metadata:\n  version: 8\n' };
const PIP = 'python3 -m venv .venv; .venv/bin/python -m pip install';
const ROWS: [files: string, manager: string, commands: string, contents?: Record<string, string>][] = [
  [
    'pnpm-workspace.yaml pnpm-lock.yaml',
    'pnpm',
    'pnpm install --config.confirmModulesPurge=false --config.packageImportMethod=clone-or-copy --frozen-lockfile',
  ],
  [
    'package.json pnpm-lock.yaml',
    'pnpm',
    'pnpm install --config.confirmModulesPurge=false --config.packageImportMethod=clone-or-copy --frozen-lockfile --ignore-workspace',
  ],
  ['package.json yarn.lock', 'yarn-berry', 'yarn plugin runtime; yarn install --immutable', BERRY],
  ['package.json yarn.lock', 'yarn', 'yarn install --frozen-lockfile'],
  ['package.json bun.lock', 'bun', 'bun install --backend=copyfile --frozen-lockfile'],
  ['package.json bun.lockb', 'bun', 'bun install --backend=copyfile --frozen-lockfile'],
  ['package.json package-lock.json', 'npm', 'npm ci'],
  ['package.json npm-shrinkwrap.json', 'npm', 'npm ci'],
  [
    'package.json pnpm-workspace.yaml',
    'pnpm',
    'pnpm install --config.confirmModulesPurge=false --config.packageImportMethod=clone-or-copy --no-lockfile',
  ],
  ['package.json', 'npm', 'npm install --no-package-lock'],
  [
    'package.json',
    'pnpm',
    'pnpm install --config.confirmModulesPurge=false --config.packageImportMethod=clone-or-copy --no-lockfile --ignore-workspace',
    naming('pnpm@10.0.0'),
  ],
  ['package.json', 'yarn', 'yarn install --no-lockfile', naming('yarn@1.22.22')],
  ['package.json', 'bun', 'bun install --backend=copyfile --no-save', naming('bun@1.2.0')],
  ['pyproject.toml uv.lock', 'uv', 'uv sync --locked --all-packages', { 'pyproject.toml': '[tool.uv.workspace]\n' }],
  ['pyproject.toml uv.lock', 'uv', 'uv sync --locked'],
  ['pyproject.toml poetry.lock', 'poetry', 'poetry install --no-interaction'],
  ['Pipfile Pipfile.lock', 'pipenv', 'pipenv sync --dev'],
  ['requirements.txt', 'pip', `${PIP} -r requirements.txt`],
  ['Pipfile', 'pipenv', 'pipenv install --dev --skip-lock'],
  ['pyproject.toml', 'pip', `${PIP} -e .`, { 'pyproject.toml': '[project]\nname = "shop"\n' }],
  ['setup.py', 'pip', `${PIP} -e .`],
  ['Gemfile Gemfile.lock', 'bundler', 'bundle install'],
  ['composer.json composer.lock', 'composer', 'composer install --no-interaction'],
  ['Cargo.toml Cargo.lock', 'cargo', 'cargo fetch --locked'],
  ['go.mod', 'go', 'go list -mod=readonly -e -deps -test -f {{""}} ./...'],
  ['mix.exs mix.lock', 'mix', 'mix deps.get --check-locked'],
  ['Package.swift Package.resolved', 'swift', 'swift package resolve --force-resolved-versions'],
  ['Podfile Podfile.lock', 'cocoapods', 'pod install --deployment'],
];

test.for(ROWS)('%s: %s runs %s', async ([files, manager, commands, contents]) => {
  const installs = await detect(files, contents);
  expect(places(installs)).toEqual([`:${manager}`]);
  expect(line(installs[0].commands)).toBe(commands);
});

test('every recipe is tested above', () => {
  const recipes = Object.values(RECIPES).flat();
  expect(recipes.map(({ commands }) => line(commands))).toEqual(ROWS.map(([, , commands]) => commands));
});

test.for([
  ['pyproject.toml uv.lock', { UV_PROJECT_ENVIRONMENT: '.venv', UV_LINK_MODE: 'copy' }],
  ['pyproject.toml poetry.lock', { POETRY_VIRTUALENVS_IN_PROJECT: 'true' }],
  ['Pipfile Pipfile.lock', { PIPENV_VENV_IN_PROJECT: '1', PIPENV_IGNORE_VIRTUALENVS: '1' }],
  ['Gemfile Gemfile.lock', { BUNDLE_FROZEN: 'true' }],
  ['package.json yarn.lock', { COREPACK_ENABLE_AUTO_PIN: '0' }],
  ['go.mod', { GOWORK: 'off' }],
] as const)('%s sets %o', async ([files, env]) => {
  expect(await detect(files)).toMatchObject([{ env }]);
});

test.for(['Gemfile', 'composer.json', 'Cargo.toml', 'mix.exs', 'Package.swift', 'Podfile', 'pyproject.toml'])(
  '%s alone installs nothing',
  async (file) => {
    expect(await detect(file, { 'pyproject.toml': '[tool.ruff]\n' })).toEqual([]);
  },
);

test('a lockfile without its manifest installs nothing', async () => {
  expect(await detect('package-lock.json yarn.lock Cargo.lock uv.lock')).toEqual([]);
});

test('a folder gets one manager for each ecosystem', async () => {
  const files =
    'Cargo.toml Cargo.lock requirements.txt pyproject.toml uv.lock package.json package-lock.json yarn.lock';
  expect(places(await detect(files))).toEqual([':yarn', ':uv', ':cargo']);
});

test.for([
  ['npm@11.0.0', 'npm'],
  ['yarn@1.22.22+sha512.abc', 'yarn'],
  ['yarn@4.1.0', 'yarn-berry'],
  ['bun@1.2.0', 'bun'],
  ['cargo@1.0.0', 'pnpm'],
  [7, 'pnpm'],
])('packageManager %s chooses %s among lockfiles', async ([field, manager]) => {
  const installs = await detect('package.json package-lock.json yarn.lock pnpm-lock.yaml go.mod', naming(field));
  expect(places(installs)).toEqual([`:${manager}`, ':go']);
});

test('yarn berry without a lockfile installs nothing', async () => {
  expect(await detect('package.json', naming('yarn@4.1.0'))).toEqual([]);
});

test.for([
  ['\uFEFF{"packageManager": "pnpm@10.0.0"}', 'pnpm'],
  ['{"packageManager": ', 'npm'],
  ['null', 'npm'],
])('a package.json of %j is installed by %s', async ([text, manager]) => {
  expect(places(await detect('package.json', { 'package.json': text }))).toEqual([`:${manager}`]);
});

test('subfolders are searched two levels down, after the top', async () => {
  const files = 'services/api/go.mod a/b/c/go.mod ios/Podfile ios/Podfile.lock ml/requirements.txt package.json';
  expect(places(await detect(files))).toEqual([':npm', 'ios:cocoapods', 'ml:pip', 'services/api:go']);
});

test('a subfolder needs a lockfile of its own', async () => {
  const members = 'packages/ui/package.json crates/core/Cargo.toml lib/setup.py';
  const installs = await detect(`package.json yarn.lock ${members} site/package.json site/package-lock.json`);
  expect(places(installs)).toEqual([':yarn', 'site:npm']);
});

const NPM = (...folders: string[]) => folders.map((at) => `${at}package.json ${at}package-lock.json`).join(' ');
const listing = (workspaces: unknown) => JSON.stringify({ workspaces });

test.for([
  [['./libs/a/'], [':npm', 'libs/b:npm']],
  [['libs/{a,c}'], [':npm', 'libs/b:npm']],
  [['libs/**'], [':npm']],
  [['*'], [':npm', 'libs/a:npm', 'libs/b:npm']],
  [
    ['libs/*', '!**/b/**'],
    [':npm', 'libs/b:npm'],
  ],
  [['libs/*', '!libs/b', 'libs/b'], [':npm']],
  [{ packages: ['libs/*'] }, [':npm']],
  [7, [':npm', 'libs/a:npm', 'libs/b:npm']],
])('workspaces of %j leave %j to install', async ([workspaces, expected]) => {
  expect(places(await detect(NPM('', 'libs/a/', 'libs/b/'), { 'package.json': listing(workspaces) }))).toEqual(
    expected,
  );
});

test('a workspace in a subfolder installs its members', async () => {
  const installs = await detect(NPM('', 'web/', 'web/ui/', 'ui/'), { 'web/package.json': listing(['ui']) });
  expect(places(installs)).toEqual([':npm', 'ui:npm', 'web:npm']);
});

test('a workspace with no lockfile is installed in place of a member that has one', async () => {
  const installs = await detect(`web/package.json ${NPM('web/ui/')}`, { 'web/package.json': listing(['ui']) });
  expect(places(installs)).toEqual(['web:npm']);
});

test.for([
  ['package-lock.json', [':npm', 'web/ui:npm']],
  ['yarn.lock', [':yarn-berry']],
] as const)("under %s, a member's own member leaves %j to install", async ([lockfile, expected]) => {
  const contents = { ...BERRY, 'package.json': listing(['web']), 'web/package.json': listing(['ui']) };
  expect(places(await detect(`package.json ${lockfile} ${NPM('web/', 'web/ui/')}`, contents))).toEqual(expected);
});

test("a member's other ecosystems are still installed", async () => {
  const installs = await detect(`${NPM('', 'api/')} api/go.mod`, { 'package.json': listing(['api']) });
  expect(places(installs)).toEqual([':npm', 'api:go']);
});

test.for('fixtures __fixtures__ examples test Tests testdata vendor third_party docs node_modules .github'.split(' '))(
  '%s is passed over',
  async (name) => {
    const installs = await detect(
      `${name}/go.mod ${name}/a/go.mod a/${name}/go.mod ${name.replace('.', '')}-api/go.mod`,
    );
    expect(installs).toHaveLength(1);
    expect(installs[0].folder).toMatch(/-api$/);
  },
);

test('without git, the same folders are searched on disk', async () => {
  await detect('go.mod a/b/go.mod a/b/c/go.mod .cache/go.mod node_modules/a/go.mod');
  symlinkSync('a', join(checkout, 'link'));
  expect(places(await detectInstalls(checkout))).toEqual([':go', 'a/b:go']);
});

test('a listed file that is not on disk does not count', async () => {
  symlinkSync('nowhere', join(checkout, 'requirements.txt'));
  const absent = ['web/package.json', 'web/yarn.lock', 'requirements.txt'];
  expect(places(await detect('go.mod', {}, absent))).toEqual([':go']);
});
