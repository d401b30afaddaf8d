import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { detectInstalls } from '../../src/worktree/setup/detect-installs.ts';
import { eventually } from '../support/eventually.ts';
import {
  BACKGROUND_PATIENCE_MS,
  COPIED,
  commitProject,
  describeCheckout,
  keepInstall,
  MOVED,
  relock,
  runIn,
  SETTINGS,
  setUp,
  untilReady,
  wrapNpm,
  writeJson,
} from '../support/kept-installs.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { need, test } from '../support/scenario.ts';
import { needManager, needPython, needRust } from '../support/tools.ts';

/** What git and the package manager alone make of the target. */
async function installByHand(box: Sandbox): Promise<Record<string, string>> {
  const checkout = box.in('by-hand');
  box.git('worktree', 'add', '--quiet', '--detach', checkout);
  for (const { commands, env } of await detectInstalls(checkout))
    for (const command of commands) await runIn(box, checkout, command, env);
  return describeCheckout(checkout);
}

async function addDependency(box: Sandbox, manager: string): Promise<void> {
  const manifest = JSON.parse(box.read('package.json'));
  writeJson(box, 'package.json', { ...manifest, dependencies: { extra: '1.0.0', ...manifest.dependencies } });
  await relock(box, manager);
}

test.for(['npm', 'yarn', 'yarn-berry'])(
  'with %s, a kept install is the same as a fresh one, after the lockfile and the target have changed',
  { timeout: 3 * BACKGROUND_PATIENCE_MS },
  async (manager, { box, skip }) => {
    needManager(box, manager, skip);
    await commitProject(box, manager);
    await setUp(box, 'first');
    await untilReady(box);
    await addDependency(box, manager);
    expect(await setUp(box, 'second')).not.toMatch(/ready install|kept install/);
    box.write(box.in('second', 'node_modules/extra/index.js'), 'edited by an agent\n');
    await untilReady(box, 2);
    box.write('schema.txt', 'second\n');
    box.commit('Change what the scripts read');

    const moved = await setUp(box, 'moved');
    rmSync(await untilReady(box, 2), { recursive: true });
    const copied = await setUp(box, 'copied');

    expect([moved, copied]).toEqual([expect.stringContaining(MOVED), expect.stringContaining(COPIED)]);
    expect(moved + copied).not.toContain('afresh');
    const fresh = await installByHand(box);
    expect(fresh['scripts.log']).toMatch(/shop postinstall .*CHECKOUT second/);
    for (const name of ['moved', 'copied']) expect(describeCheckout(box.in(name))).toEqual(fresh);
  },
);

test('pnpm makes each install anew, of files that no other has', async ({ box, skip }) => {
  needManager(box, 'pnpm', skip);
  await commitProject(box, 'pnpm', { plain: true });
  await setUp(box, 'first');
  box.write(box.in('first', 'node_modules/tool/index.js'), 'edited by an agent\n');
  await addDependency(box, 'pnpm');
  await setUp(box, 'second');

  const ours = describeCheckout(box.in('second'));
  expect(Object.values(ours).filter((entry) => /^100\d+ (?!1 )/.test(entry))).toEqual([]);
  expect(ours).toEqual(await installByHand(box));
});

test('uv makes each venv anew, of files that no other has', async ({ box, skip }) => {
  need(box, 'uv', skip);
  needPython(box, skip);
  box.settings(SETTINGS);
  box.write('.gitignore', '.venv/\n');
  // In a wheel, since there is no index to ask.
  const wheel = `import sys, zipfile
for version in "12":
    with zipfile.ZipFile(f"taxes-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("taxes.py", f"VERSION = {version}")
        wheel.writestr(f"taxes-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\\nName: taxes\\nVersion: {version}\\n")
        wheel.writestr(f"taxes-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"taxes-{version}.dist-info/RECORD", "")
`;
  box.write(join(box.folder, 'wheels/make.py'), wheel);
  await runIn(box, join(box.folder, 'wheels'), ['python3', 'make.py']);
  const index = `[tool.uv]\nno-index = true\nfind-links = ["${box.folder}/wheels"]\n`;
  for (const version of [1, 2]) {
    const needs = `requires-python = ">=3.8"\ndependencies = ["taxes==${version}"]\n`;
    box.write('pyproject.toml', `[project]\nname = "shop"\nversion = "1"\n${needs}${index}`);
    await runIn(box, box.repo, ['uv', 'lock']);
    box.commit('Lock the dependencies');
    await setUp(box, `with-${version}`);
  }

  const ours = describeCheckout(box.in('with-2'));
  expect(Object.entries(ours).find(([path]) => path.endsWith('/taxes.py'))?.[1]).toBe('100644 1 VERSION = 2');
  expect(ours).toEqual(await installByHand(box));
});

test("cargo's build folder is never handed on", async ({ box, skip }) => {
  needRust(box, skip);
  box.settings(SETTINGS);
  box.write('.gitignore', 'target/\n');
  box.write('src/lib.rs', '');
  const taxes = join(box.folder, 'taxes');
  box.write(join(taxes, 'src/lib.rs'), '');
  box.git('-C', taxes, 'init', '--quiet');
  const crate = (name: string, version: string): string => `[package]\nname = "${name}"\nversion = "${version}"\n`;
  for (const version of ['1.0.0', '2.0.0']) {
    box.write(join(taxes, 'Cargo.toml'), crate('taxes', version));
    const needs = `taxes = { git = "file://${taxes}", rev = "${box.commit('Release', taxes)}" }`;
    box.write('Cargo.toml', `${crate('shop', '1.0.0')}[dependencies]\n${needs}\n`);
    await runIn(box, box.repo, ['cargo', 'generate-lockfile']);
    box.commit('Lock the dependencies');
    await setUp(box, `with-${version[0]}`);
    if (version === '1.0.0') await runIn(box, box.in('with-1'), ['cargo', 'check', '--frozen']);
  }

  await runIn(box, box.in('with-2'), ['cargo', 'metadata', '--format-version=1', '--frozen']);
  expect(describeCheckout(box.in('with-2'))).toEqual(await installByHand(box));
});

test('an install whose keeping was cut off is deleted, and never used', async ({ box, skip }) => {
  needManager(box, 'npm', skip);
  await commitProject(box, 'npm', { plain: true });
  const halfDone =
    'real "$@"; rm -r node_modules/tool; : > "$HOME/stuck"; while [ -e "$HOME/stuck" ]; do sleep 0.1; done';
  wrapNpm(box, `[ "$2" != --ignore-scripts ] || [ -e "$HOME/go" ] || { ${halfDone}; exit; }`);
  await setUp(box, 'first');
  await eventually(() => expect(box.has(join(box.home, 'stuck'))).toBe(true), BACKGROUND_PATIENCE_MS);

  await box.kill('project');
  renameSync(join(box.home, 'stuck'), join(box.home, 'go'));
  await box.run('ls');

  expect(await setUp(box, 'second')).not.toMatch(/ready install|kept install/);
  expect(box.has(join(await untilReady(box), 'node_modules/tool'))).toBe(true);
});

test('the next server finishes a kept install, and runs no script twice', async ({ box, skip }) => {
  needManager(box, 'npm', skip);
  await commitProject(box, 'npm');
  await keepInstall(box);
  const wait = ': > "$HOME/stuck"; while [ -e "$HOME/stuck" ]; do sleep 0.1; done';
  wrapNpm(box, `[ "$1 $4" != "run postinstall" ] || { ${wait}; }`);
  await box.idle('second');
  await eventually(() => expect(box.has(join(box.home, 'stuck'))).toBe(true));

  await box.kill('project');
  rmSync(join(box.home, 'stuck'));
  await box.until('running', 'second');

  expect(describeCheckout(box.in('second'))).toEqual(describeCheckout(box.in('first')));
});

test('when a script fails with a kept install, the ordinary one takes its place', async ({ box, skip }) => {
  needManager(box, 'npm', skip);
  await commitProject(box, 'npm');
  await keepInstall(box);
  wrapNpm(box, '[ "$1" != rebuild ] || exit 1');

  expect(await setUp(box, 'second')).toContain('That failed with the kept install. Installing afresh.');
  expect(describeCheckout(box.in('second'))).toEqual(describeCheckout(box.in('first')));
});

test('with ignore-scripts set, a kept install runs none', async ({ box, skip }) => {
  needManager(box, 'npm', skip);
  await commitProject(box, 'npm');
  box.write('.npmrc', 'ignore-scripts=true\n');
  await keepInstall(box);

  expect(await setUp(box, 'second')).toContain(MOVED);
  expect(describeCheckout(box.in('second'))).toEqual(describeCheckout(box.in('first')));
});
