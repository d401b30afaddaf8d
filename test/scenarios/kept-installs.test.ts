import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  commitProject,
  describeCheckout,
  keepInstall,
  MOVED,
  SETTINGS,
  STORE,
  setUp,
} from '../support/kept-installs.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { need, test } from '../support/scenario.ts';

function linesOf(box: Sandbox, file: string): string[] {
  return box.read(join(box.home, file)).trimEnd().split('\n');
}

test('after a ready install has moved in, setupCommand runs once, for that session', async ({ box, skip }) => {
  need(box, 'npm', skip);
  await commitProject(box, 'npm', { plain: true });
  box.settings({ ...SETTINGS, setupCommand: 'ls -d "$PWD/node_modules/tool" >> "$HOME/set-up"' });
  await keepInstall(box);

  expect(await setUp(box, 'second')).toContain(MOVED);
  expect(linesOf(box, 'set-up')).toEqual(['other', 'first', 'second'].map((name) => box.in(name, 'node_modules/tool')));
});

test('sessions that start together share one install', async ({ box, skip }) => {
  need(box, 'npm', skip);
  await commitProject(box, 'npm', { plain: true });
  const others = ['second', 'third', 'fourth'];

  await keepInstall(box, others);

  expect(linesOf(box, 'installs')).toHaveLength(2);
  for (const name of others) expect(describeCheckout(box.in(name))).toEqual(describeCheckout(box.in('first')));
});

test("a check's scratch worktree copies a kept install", async ({ box, skip }) => {
  need(box, 'npm', skip);
  await commitProject(box, 'npm', { plain: true });
  box.settings({ ...SETTINGS, checkCommand: 'cat node_modules/tool/index.js > "$HOME/checked"' });
  await keepInstall(box);
  box.write(box.in('first', 'first.txt'), 'work');

  await box.run('merge', 'first');

  expect(linesOf(box, 'checked')).toContain('// tool 1.0.0');
  expect(linesOf(box, 'installs')).toHaveLength(2);
});

test('no secret is stored with a kept install', async ({ box, skip }) => {
  need(box, 'npm', skip);
  await commitProject(box, 'npm', { plain: true });
  box.write('.npmrc', '//localhost/:_authToken=secret-of-npm\n');
  box.write('.env', 'KEY=secret-of-the-app\n');
  box.env.API_KEY = 'secret-of-the-shell';
  await keepInstall(box);

  expect(readdirSync(join(box.repo, STORE))).toHaveLength(1);
  expect(JSON.stringify(describeCheckout(join(box.repo, STORE)))).not.toContain('secret-of');
});
