import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { markAfter } from '../../src/server/ahead/marks.ts';
import { choose, positionOf } from '../../src/server/ahead/switch.ts';

describe('the switch', () => {
  const settings = (checkAhead?: boolean) => ({ checkCommand: 'npm test', checkAhead, needsTrust: {} });

  function newProject() {
    const stateDir = mkdtempSync(join(tmpdir(), 'switch-'));
    onTestFinished(() => rmSync(stateDir, { recursive: true }));
    return { stateDir };
  }

  test('is off by default', async () => {
    expect(await positionOf(newProject(), settings())).toBe('off');
  });

  test('is turned off by the key, though the setting is on', async () => {
    const project = newProject();
    await choose(project, settings(true), false);
    expect(await positionOf(project, settings(true))).toBe('off');
  });

  test('forgets the key once the setting has been changed', async () => {
    const project = newProject();
    await choose(project, settings(), true);
    const positions = [];
    for (const setting of [undefined, false, undefined]) positions.push(await positionOf(project, settings(setting)));
    expect(positions).toEqual(['on', 'off', 'off']);
  });
});

describe('a mark', () => {
  const READ = { tree: 'tree', targetCommit: 'tip' };
  const PASSED = { ...READ, state: 'passed', reason: null, partners: [], isStale: false };
  const runWith = (checked: object, rest = {}) => ({
    ...{ failures: [], error: null, ...rest },
    sessions: [{ session: 'api', target: 'main', error: null, ...READ, ...checked }],
  });
  const CONFLICT = { state: 'left-out', error: { code: 'conflict', message: 'It conflicts.' } };

  test('outlasts a conflict with another session', () => {
    expect(markAfter(runWith(CONFLICT), 'api', PASSED)).toBeUndefined();
  });

  test('gives way to a conflict of newer files', () => {
    const mark = markAfter(runWith({ ...CONFLICT, tree: 'newer' }), 'api', PASSED);
    expect(mark).toMatchObject({ state: 'unchecked', reason: 'It conflicts.' });
  });

  test('blames no session for a target that fails', () => {
    const failures = [{ blamed: null, target: 'main', message: 'main fails.' }];
    expect(markAfter(runWith({ state: 'unchecked' }, { failures }), 'api', null)).toMatchObject({ state: 'unchecked' });
  });

  test('is left alone by a run that was cancelled', () => {
    const run = runWith({ state: 'unchecked', tree: 'newer' }, { error: { code: 'interrupted' } });
    expect(markAfter(run, 'api', PASSED)).toBeUndefined();
  });

  test('names the sessions with which it fails', () => {
    const failures = [{ blamed: { session: 'api' }, causes: [{ session: 'login' }, { session: 'api' }], message: '' }];
    expect(markAfter(runWith({ state: 'failed' }, { failures }), 'api', null).partners).toEqual(['login']);
  });
});
