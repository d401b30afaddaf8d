import { expect, test } from 'vitest';
import { agentOf, blankForm, edited, rowsOf } from '../../src/tui/dialogs/new-session/form.ts';

const [UP, DOWN, RIGHT] = [...'ABC'].map((final) => `\x1b[${final}`);
const press = (form, ...keys: string[]) =>
  keys.reduce((each, key) => edited(each, { key }, { columns: 10, rows: 3 }), form);

test('Up and Down leave the prompt only from its first and last line, and Tab from any', () => {
  const form = press(blankForm(), ...'two shown lines');
  expect(press(form, DOWN).active).toBe('agent');
  expect(press(form, UP).active).toBe('prompt');
  expect(press(form, UP, UP).active).toBe('worktree');
  expect(press(form, UP, '\t').active).toBe('agent');
});

const SHOP = { name: 'shop', hosts: ['box'], defaultHost: null };
const OTHERS = ['blog', 'billing'].map((name) => ({ root: `/${name}`, name, hosts: [], defaultHost: null }));

test('a letter goes through the projects that it begins', () => {
  const form = { ...blankForm(), projects: [SHOP, ...OTHERS], active: 'project' };
  expect([1, 2, 3].map((times) => press(form, ...'b'.repeat(times)).project)).toEqual(['/blog', '/billing', '/blog']);
});

test("another project does not keep this one's host or agents", () => {
  const form = { ...blankForm(), projects: [SHOP, ...OTHERS], active: 'project', host: 'box', agents: ['claude'] };
  expect(press(form, RIGHT)).toMatchObject({ project: '/blog', host: null, agents: undefined });
});

test('the name takes no new line', () => {
  expect(press({ ...blankForm(), active: 'name' }, 'a', '\n', 'b').name.before).toBe('ab');
});

test('a host is offered only if there is one, and no worktree only without a start point', () => {
  const always = ['prompt', 'agent', 'name', 'model', 'mode', 'start'];
  expect(rowsOf(blankForm())).toEqual([...always, 'worktree']);
  expect(rowsOf({ ...blankForm(), projects: [SHOP], origin: { kind: 'commit', value: 'v1' } })).toEqual([
    ...always,
    'host',
  ]);
});

test('a chosen agent holds on a host that has it', () => {
  const here = { ...blankForm(), projects: [SHOP], agents: ['claude', 'codex', 'shell'] };
  const there = press(here, '\t', RIGHT, UP, UP, 'b');
  expect(there).toMatchObject({ host: 'box', agents: undefined });
  expect(agentOf({ ...there, agents: ['gemini', 'codex'] })).toBe('codex');
  expect(agentOf({ ...there, agents: ['gemini'] })).toBe('gemini');
  expect(press(there, RIGHT).host).toBeNull();
});
