import { mkdirSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import type { Project } from '../../src/base/project.ts';
import { Git } from '../../src/git/git.ts';
import { programRunner } from '../../src/server/checks/run-program.ts';
import { findInputs } from '../../src/worktree/installs/inputs.ts';
import { MANAGERS } from '../../src/worktree/installs/managers.ts';
import { scriptsToRun } from '../../src/worktree/installs/npm.ts';
import { separateSecrets } from '../../src/worktree/installs/secrets.ts';
import { InstallStore } from '../../src/worktree/installs/store.ts';
import { buildInstall } from '../../src/worktree/installs/workshop.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const signal = new AbortController().signal;
const LOCKFILE = `{"lockfileVersion": 3}${' '.repeat(5000)}`;

async function projectOf(box: Sandbox): Promise<Project> {
  const { project } = await locateProject(box.repo, box.env);
  mkdirSync(project.stateDir, { recursive: true });
  return project;
}

function writeProject(box: Sandbox, manager = 'npm'): void {
  box.script(manager, 'echo 11.0.0');
  box.write('package.json', '{}');
  box.write(MANAGERS[manager].lockfiles.at(-1), LOCKFILE);
  box.write('.npmrc', `//localhost/:_authToken=first-token\nomit=\${LEFT_OUT}\n`);
}

async function inputsOf(box: Sandbox, manager = 'npm') {
  const order = { manager, checkout: box.repo, folder: '', commands: [[manager, 'install']], env: box.env };
  return findInputs(Git.of(await projectOf(box), box.env), order);
}

describe('the key of an install', () => {
  const CHANGES: Record<string, (box: Sandbox) => unknown> = {
    'the lockfile': (box) => box.write('package-lock.json', `${LOCKFILE}\n`),
    "a member's manifest": (box) => box.write('packages/deep/down/package.json', '{}'),
    'a patch': (box) => box.write('patches/tool.patch', ''),
    'a tarball': (box) => box.write('vendor/tool.tgz', ''),
    "the project's settings": (box) => box.write('.npmrc', 'omit=dev\n'),
    "the user's settings": (box) => box.write(join(box.home, '.npmrc'), 'omit=dev\n'),
    'a variable that the settings name': (box) => Object.assign(box.env, { LEFT_OUT: 'dev' }),
    NODE_ENV: (box) => Object.assign(box.env, { NODE_ENV: 'production' }),
    npm_config_omit: (box) => Object.assign(box.env, { npm_config_omit: 'dev' }),
    "the manager's version": (box) => box.script('npm', 'echo 11.0.1'),
    "Node's version": (box) => {
      rmSync(join(box.bin, 'node'));
      box.script('node', `echo '["${process.execPath}", "v99.0.0"]'`);
    },
  };

  test.for(Object.keys(CHANGES))('changes with %s', async (change, { box }) => {
    writeProject(box);
    const before = await inputsOf(box);
    CHANGES[change](box);
    expect((await inputsOf(box)).key).not.toBe(before.key);
  });

  test('stays with other sources, tokens and variables', async ({ box }) => {
    writeProject(box);
    const before = await inputsOf(box);
    box.write('app.txt', 'changed');
    box.write('.npmrc', box.read('.npmrc').replace('first-token', 'second-token'));
    box.env.EDITOR = 'ed';
    expect((await inputsOf(box)).key).toBe(before.key);
  });

  test.for([
    ['"resolved": "git+ssh://git@localhost/tool.git#1a2b"', false],
    ['resolution: {tarball: https://codeload.github.com/shop/tool/tar.gz/1a2b}', false],
    ['resolution: {commit: 1a2b, repo: https://localhost/tool, type: git}', false],
    ['resolution: "tool@https://localhost/tool.git#commit=1a2b"', false],
    ['simple-git@3.1.0: "@npmcli/git@npm:^5" "type": "github"', true],
  ] as const)('with %s in the lockfile, whether there is one is %s', async ([line, hasKey], { box }) => {
    writeProject(box);
    box.write('package-lock.json', LOCKFILE + line);
    expect((await inputsOf(box)) !== undefined).toBe(hasKey);
  });

  test('is not worked out for a few packages', async ({ box }) => {
    writeProject(box);
    box.write('package-lock.json', LOCKFILE.trim());
    expect(await inputsOf(box)).toBeUndefined();
  });
});

test.for([
  ['"prices@file:./prices":', false],
  ['  resolution: "prices@file:./prices#./prices::hash=1a2b"', false],
  ['  resolution: "made@exec:./make.js#..."', false],
  ['"tool@file:vendor/tool-1.0.0.tgz":', true],
  ['    write-json-file: "npm:^1"', true],
  ['"prices@link:./prices":', true],
] as const)('with %j in its lockfile, whether an install is kept is %s', ([line, isKept]) => {
  expect(MANAGERS.yarn.canKeep(line, () => '')).toBe(isKept);
});

test.for([
  ['prepare postinstall test', 'postinstall prepare'],
  ['preinstall install postinstall', 'install'],
  ['postprepare prepublish preinstall preprepare', 'preinstall prepublish preprepare postprepare'],
])('of the scripts %s, npm is told to run %s', ([present, told]) => {
  expect(scriptsToRun(Object.fromEntries(present.split(' ').map((name) => [name, 'true']))).join(' ')).toBe(told);
});

test.for([
  ['//localhost/:_authToken=hunter22\r\n', true],
  ['\ufeff_password = "hunter22"', true],
  ['npmScopes:\n  shop:\n    npmAuthToken: hunter22\n', true],
  ['"//localhost/:_authToken" "hunter22"', true],
  ['registry=https://hunter22@localhost/', true],
  [`//localhost/:_authToken=\${TOKEN}`, false],
] as const)('the secret in %j is found', ([settings, holdsSecret]) => {
  const separated = separateSecrets(settings, { TOKEN: 'hunter22' });
  expect(separated).toEqual({ open: expect.not.stringContaining('hunter22'), secrets: ['hunter22'], holdsSecret });
});

test.for([
  ['its own path', 'pwd > node_modules/where'],
  ['a token', 'cat .npmrc > node_modules/settings'],
  ['an absolute link', '/bin/ln -s /usr node_modules/link'],
  ['a link out of the checkout', '/bin/ln -s ../../beside node_modules/link'],
])('an install that holds %s is not kept', async ([, script], { box }) => {
  writeProject(box, 'yarn');
  box.script('yarn', `[ "$1" != install ] || { mkdir node_modules; ${script}; }; echo 1.22.22`);
  const [project, inputs] = [await projectOf(box), await inputsOf(box, 'yarn')];
  const builder = { project, signal, runnerWith: (env) => programRunner({ env, signal }) };

  const adding = new InstallStore(project).add(inputs.key, (to) => buildInstall(builder, inputs, to));

  await expect(adding).rejects.toThrow(/^node_modules\/\w+ holds a secret, or a path/);
  expect(readdirSync(join(project.stateDir, 'installs'))).toEqual([]);
});

describe('the store', () => {
  const STORE = '.git/spinney/installs';

  /** Each was last used after the one before. */
  async function storeWith(box: Sandbox, ...keys: string[]): Promise<InstallStore> {
    const store = new InstallStore(await projectOf(box));
    for (const [at, key] of keys.entries()) {
      await store.add(key, async (to) => {
        box.write(join(to, 'node_modules/tool.js'), key);
        return { folder: '', folders: ['node_modules'], finish: [] };
      });
      utimesSync(join(box.repo, STORE, key, 'install.json'), at, at);
    }
    return store;
  }

  test('keeps the three installs that were used last', async ({ box }) => {
    await storeWith(box, 'a', 'b', 'c', 'd');
    expect(readdirSync(join(box.repo, STORE))).toEqual(['b', 'c', 'd']);
  });

  test('has one ready copy', async ({ box }) => {
    const store = await storeWith(box, 'a', 'b');
    for (const key of ['a', 'b']) await store.makeReady(await store.find(key), signal);
    expect(['a', 'b'].map((key) => box.has(join(STORE, key, 'ready')))).toEqual([false, true]);
  });

  test('does not pass on an edit to a copy', async ({ box }) => {
    const store = await storeWith(box, 'a');
    const [one, other] = [join(box.repo, 'src'), box.home];
    await store.place(await store.find('a'), one, true, signal);
    box.write(join(one, 'node_modules/tool.js'), 'edited');
    await store.place(await store.find('a'), other, true, signal);
    expect(box.read(join(other, 'node_modules/tool.js'))).toBe('a');
  });

  test('does not offer an install whose node_modules has been cleared out', async ({ box }) => {
    const store = await storeWith(box, 'a');
    rmSync(join(box.repo, STORE, 'a/files/node_modules'), { recursive: true });
    expect(await store.find('a')).toBeUndefined();
  });

  test('offers a later server only what has reached the disk', async ({ box }) => {
    const store = await storeWith(box, 'a', 'b');
    await store.makeReady(await store.find('a'), signal);
    expect(await new InstallStore(await projectOf(box)).all()).toMatchObject([{ key: 'a' }]);
  });

  test('does not offer an install of a later format', async ({ box }) => {
    const store = await storeWith(box, 'a');
    box.write(join(STORE, 'a/install.json'), box.read(join(STORE, 'a/install.json')).replace(':1', ':2'));
    expect(await store.find('a')).toBeUndefined();
  });
});
