import { rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { describe, expect } from 'vitest';
import { knownKeysUnder } from '../../src/config/schema.ts';
import { DEFAULTS, readSettingsFile, USER_ONLY_KEYS } from '../../src/config/settings.ts';
import { diagnose, missingHooksFolder } from '../../src/worktree/doctor/doctor.ts';
import { initProject } from '../../src/worktree/project/init.ts';
import { type Repository, repositoryFor } from '../../src/worktree/repository.ts';
import { writeMarker } from '../../src/worktree/store/admin-folder.ts';
import { worktreeRecord } from '../../src/worktree/store/records.ts';
import { WorktreeStore } from '../../src/worktree/store/worktree-store.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const HOME = DEFAULTS.worktreeDir;

function projectOf(box: Sandbox, changes = {}) {
  const commonDir = join(box.repo, '.git');
  return { root: box.repo, commonDir, stateDir: join(commonDir, 'spinney'), bare: false, hasGit: true, ...changes };
}

async function init(box: Sandbox, folder = HOME, changes = {}) {
  const files = await initProject(projectOf(box, changes), resolve(box.repo, folder));
  return Object.fromEntries(files.map(({ path, outcome }) => [path, outcome]));
}

async function open(box: Sandbox, changes = {}): Promise<Repository> {
  const project = projectOf(box, changes);
  box.write(join(project.stateDir, 'placeholder'), '');
  return repositoryFor(project, await WorktreeStore.load(project), box.env);
}

async function addWorktree(box: Sandbox, { project, store }: Repository, name: string): Promise<void> {
  box.git('worktree', 'add', '--quiet', '-b', name, box.in(name));
  const id = Buffer.from(name).toString('hex');
  const base = box.git('rev-parse', 'HEAD');
  const own = worktreeRecord.parse({ id, name, path: box.in(name), branch: name, target: 'main', base, adminId: name });
  await writeMarker(project, own);
  await store.apply({ own });
}

async function findings(repository: Repository, check: string, folder = HOME) {
  const all = await diagnose(repository, { worktreeDir: resolve(repository.project.root, folder) });
  return all.filter((finding) => finding.check === check);
}

describe('init', () => {
  test('writes files that set nothing, and a second run changes nothing', async ({ box }) => {
    const paths = ['.spinney/project.json', '.worktreeinclude', '.gitignore'];
    expect(await init(box)).toEqual({ [paths[0]]: 'created', [paths[1]]: 'created', [paths[2]]: 'updated' });
    expect(await readSettingsFile(join(box.repo, paths[0]))).toEqual({ values: {}, warnings: [] });
    expect(box.read('.worktreeinclude')).toMatch(/^(#.*\n)+$/);
    box.write(paths[0], '{ "install": false }');
    const before = paths.map((path) => box.read(path));
    expect(Object.values(await init(box))).toEqual(['kept', 'kept', 'kept']);
    expect(paths.map((path) => box.read(path))).toEqual(before);
  });

  test('shows every setting that a project may set, with its default', async ({ box }) => {
    await init(box);
    const text = box.read('.spinney/project.json').replace(/\/\/ (?="\w+":)/g, '');
    box.write('all.json', text);
    await readSettingsFile(join(box.repo, 'all.json'));
    const shown = parse(text);
    const expected = knownKeysUnder().filter((key) => !['$schema', ...USER_ONLY_KEYS].includes(key));
    expect(Object.keys(shown)).toEqual(expect.arrayContaining(expected));
    for (const [key, value] of Object.entries(DEFAULTS)) if (key in shown) expect(shown[key]).toEqual(value);
  });

  test.for([
    ['', '/.spinney/worktrees/\n'],
    ['a', '\n/.spinney/worktrees/\n'],
    ['a\r\nb', '\r\n/.spinney/worktrees/\r\n'],
    ['\ufeff', '/.spinney/worktrees/\n'],
    ['# /.spinney/worktrees/\n', '/.spinney/worktrees/\n'],
    ['\ufeff.spinney/worktrees\r\n', ''],
  ])('to a .gitignore of %j it adds %j', async ([before, added], { box }) => {
    box.write('.gitignore', before);
    await init(box);
    expect(box.read('.gitignore')).toBe(before + added);
    box.git('check-ignore', `${HOME}/fix`);
  });

  test.for(['#t', '!t', 't[1]*?', 't\\é '])('the line for %j ignores that folder alone', async (folder, { box }) => {
    rmSync(join(box.repo, '.gitignore'));
    box.write(`${folder}/file`, '');
    box.write('t1xy/file', '');
    expect((await init(box, folder))['.gitignore']).toBe('created');
    expect((await init(box, folder))['.gitignore']).toBe('kept');
    expect(box.git('ls-files', '-z', '--others', '--ignored', '--exclude-standard')).toBe(`${folder}/file\0`);
  });

  test('leaves alone a .gitignore that git cannot read', async ({ box }) => {
    box.write('.gitignore', Buffer.from('\ufeffa\n', 'utf16le'));
    expect((await init(box))['.gitignore']).toBe('kept');
    rmSync(join(box.repo, '.gitignore'));
    symlinkSync('app.txt', join(box.repo, '.gitignore'));
    expect((await init(box))['.gitignore']).toBe('kept');
  });

  test('writes only what applies', async ({ box }) => {
    for (const changes of [{ hasGit: false }, { bare: true }]) {
      expect(Object.keys(await init(box, HOME, changes))).toEqual(['.spinney/project.json']);
    }
    symlinkSync(box.home, join(box.repo, 'away'));
    for (const folder of ['../shop-trees', '.git/trees', 'away/trees', '.']) {
      expect(Object.keys(await init(box, folder))).toEqual(['.spinney/project.json', '.worktreeinclude']);
    }
  });
});

describe('doctor', () => {
  test('gives one finding for each check that passes', async ({ box }) => {
    const summary = async (changes = {}) =>
      (await diagnose(await open(box, changes), { worktreeDir: box.in('') })).map(
        ({ check, level }) => `${check} ${level}`,
      );
    expect(await summary()).toEqual(['git ok', 'worktrees ok', 'git-hooks ok', 'test-runners ok']);
    expect(await summary({ hasGit: false })).toEqual(['worktrees ok']);
  });

  test.for([
    ['2.37.1 (Apple Git-137.1)', 'problem'],
    ['2.9.5', 'problem'],
    ['2.38.0', 'ok'],
    ['3.0.0', 'ok'],
    [undefined, 'problem'],
  ])('git %s: %s', async ([version, level], { box }) => {
    rmSync(join(box.bin, 'git'));
    if (version) box.script('git', `case "$*" in *version) echo "git version ${version}";; *) exit 1;; esac`);
    expect(await findings(await open(box), 'git')).toMatchObject([{ level }]);
  });

  test('names each broken worktree', async ({ box }) => {
    const repository = await open(box);
    for (const name of ['fine', 'gone', 'cut']) await addWorktree(box, repository, name);
    rmSync(box.in('gone'), { recursive: true });
    rmSync(box.in('cut', '.git'));
    expect(await findings(repository, 'worktrees')).toMatchObject([
      { level: 'problem', message: 'The worktree of gone is broken: its folder is gone.' },
      { level: 'problem', fix: expect.stringContaining('spinney discard cut') },
    ]);
  });

  test('warns of an ignored hooks folder until worktrees get it', async ({ box }) => {
    const repository = await open(box);
    const hooks = async () => (await findings(repository, 'git-hooks'))[0];
    box.write('.husky/_/.gitignore', '*');
    box.write('.husky/_/pre-commit', '#!/bin/sh\nexit 1\n', 0o755);
    box.git('config', 'core.hooksPath', '.husky/_');
    expect(await hooks()).toMatchObject({ level: 'warning', fix: expect.stringContaining('/.husky/_/ to .worktree') });
    box.write('.worktreeinclude', '/.husky/_/\n');
    expect((await hooks()).level).toBe('ok');

    await addWorktree(box, repository, 'fix');
    box.commit('The hook would have refused this', box.in('fix'));
    expect(await missingHooksFolder(repository.git, box.in('fix'))).toBe('.husky/_');
    expect(await hooks()).toMatchObject({ level: 'warning', message: expect.stringContaining('missing from fix') });

    rmSync(join(box.repo, '.worktreeinclude'));
    box.write(box.in('fix', '.husky/_/pre-commit'), '');
    expect(await missingHooksFolder(repository.git, box.in('fix'))).toBeUndefined();
    expect((await hooks()).level).toBe('ok');
  });

  test.for([
    ['src', null],
    ['absent', null],
    ['~', null],
    ['untracked', 'Commit untracked'],
    ['.git/hooks', 'absolute'],
    ['../home', 'absolute'],
  ])('core.hooksPath of %s', async ([path, fix], { box }) => {
    box.write('untracked/pre-commit', '');
    box.hook('pre-commit', 'true');
    box.git('config', 'core.hooksPath', path);
    expect(await findings(await open(box), 'git-hooks')).toMatchObject([{ fix: fix && expect.stringContaining(fix) }]);
  });

  const manifest = (fields: object) => ({ 'package.json': JSON.stringify(fields) });
  const vitest = (settings: string) => ({ 'vitest.config.ts': `export default { test: { ${settings} } };` });
  const node20 = process.versions.node.startsWith('20.');

  test.for([
    [manifest({ devDependencies: { jest: '30' } }), HOME, 'Jest'],
    [manifest({ devDependencies: { jest: '30' } }), '../trees', null],
    [manifest({ jest: { roots: ['<rootDir>/src'] } }), HOME, null],
    [manifest({ jest: { testMatch: ['**/src/**/*.test.[jt]s'] } }), HOME, 'Jest'],
    [manifest({ jest: { modulePathIgnorePatterns: ['<rootDir>/\\.spinney/worktrees/'] } }), HOME, null],
    [{ 'jest.config.js': "module.exports = {\n// roots: ['src'],\n};" }, HOME, 'Jest'],
    [manifest({ scripts: { test: 'vitest run' } }), HOME, 'Vitest'],
    [manifest({ scripts: { test: 'vitest run --dir src' } }), HOME, null],
    [vitest("include: ['test/**/*.test.{ts,tsx}']"), HOME, null],
    [vitest("include: ['**/*.test.ts'], exclude: ['**/dist/**']"), HOME, 'Vitest'],
    [vitest("coverage: { include: ['src/**/*.{ts,tsx}'] }"), HOME, 'Vitest'],
    [vitest(`exclude: [...configDefaults.exclude, "${HOME}/**"]`), HOME, null],
    [{ 'playwright.config.ts': 'export default {};' }, HOME, null],
    [{ 'playwright.config.ts': "export default { testDir: './' };" }, HOME, 'Playwright'],
    [manifest({ scripts: { test: 'node --test' } }), HOME, node20 ? 'node --test' : null],
    [manifest({ scripts: { test: 'node --test --watch' } }), 'trees', 'node --test'],
    [manifest({ scripts: { test: 'node --test test/*.js' } }), 'trees', null],
    [manifest({ scripts: { test: 'bun test && ava && mocha' } }), HOME, null],
    [manifest({ scripts: { test: 'bun test' } }), 'trees', 'bun test'],
    [manifest({ scripts: { test: 'ava' } }), 'trees', 'AVA'],
    [manifest({ ava: { files: ['!trees/**'] } }), 'trees', null],
    [{ 'pytest.ini': '' }, HOME, null],
    [{ 'pytest.ini': '' }, 'trees', 'pytest'],
    [{ 'pytest.ini': '[pytest]\nnorecursedirs = build\n' }, HOME, 'pytest'],
    [{ 'pytest.ini': '[pytest]\nnorecursedirs =\n  build\n  .*\n' }, HOME, null],
    [{ 'tox.ini': '[pytest]\naddopts = -q --ignore=trees\n' }, 'trees', null],
    [{ 'pyproject.toml': '[tool.pytest.ini_options]\ntestpaths = [\n"tests",\n]\n' }, 'trees', null],
    [{ 'go.mod': 'module shop\n', 'package.json': '{ malformed' }, 'trees', null],
  ] as const)('test runners: %j with worktrees in %s: %s', async ([files, folder, runner], { box }) => {
    for (const [path, text] of Object.entries(files)) box.write(path, text);
    expect(await findings(await open(box), 'test-runners', folder)).toMatchObject([
      runner ? { level: 'warning', message: expect.stringContaining(runner) } : { level: 'ok' },
    ]);
  });
});
