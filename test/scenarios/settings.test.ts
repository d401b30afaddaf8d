import { join } from 'node:path';
import { expect } from 'vitest';
import { expectRefusal, test } from '../support/scenario.ts';

test("the project's file overrides the user's, and changes apply without a restart", async ({ box }) => {
  box.git('branch', 'develop');
  box.settings({ branchPrefix: 'me/', target: 'develop', worktreeDir: '~/trees' });
  expect(await box.idle('one')).toMatchObject({
    branch: 'me/one',
    target: 'develop',
    path: join(box.home, 'trees/one'),
  });
  box.write('.spinney/project.json', '{"branchPrefix": "team/"}');
  expect(await box.idle('two')).toMatchObject({ branch: 'team/two', target: 'develop' });
});

test('a file reads the same however it was saved', async ({ box }) => {
  const text = '// mine\r\n{\r\n  "branchPrefix": "me/", /* why */\r\n}\r\n';
  const forms = [text, `\ufeff${text}`, Buffer.from(`\ufeff${text}`, 'utf16le')];
  for (const [index, form] of forms.entries()) {
    box.settings(form);
    expect((await box.idle(`form-${index}`)).branch).toBe(`me/form-${index}`);
  }
  box.settings('// nothing yet\n');
  expect((await box.idle('empty')).branch).toBe('worktree-empty');
});

test('a wrong value is refused with file and key, and bad syntax with its line', async ({ box }) => {
  box.settings({ scrollback: 'lots' });
  expectRefusal(await box.attempt(['new']), 'config.json: "scrollback" is wrong', 'Correct the file');
  box.settings({ agents: { mine: { command: 'tool --flag' } } });
  expectRefusal(await box.attempt(['new']), '"agents.mine.command" is wrong', 'Correct the file');
  box.settings('{\n  "target": "main"\n  "agent": "shell"\n}');
  expectRefusal(await box.attempt(['new']), 'config.json, line 3: comma expected', 'Correct the file');
  box.settings({ target: 'nope' });
  expectRefusal(await box.attempt(['new']), 'names "nope"', 'correct the setting');
  box.settings({ worktreeDir: 'src' });
  expectRefusal(await box.attempt(['new']), 'holds files of the project', 'worktreeDir');
  expect(box.git('status', '--porcelain', '--ignored')).toBe('');
});

test('an unknown key gets a warning and the nearest right one', async ({ box }) => {
  box.write('.spinney/project.json', '{"scrolback": 10, "prefix": "Ctrl+a"}');
  const { code, stderr } = await box.attempt(['new', '--', 'cat']);
  expect(code).toBe(0);
  expect(stderr).toContain('project.json: unknown key "scrolback" is ignored. The nearest is "scrollback".');
  expect(stderr).toContain('"prefix" is ignored there');
});

test("a program named by the project's file runs only once approved, and again after a change", async ({ box }) => {
  const define = (word: string) =>
    box.write(
      '.spinney/project.json',
      JSON.stringify({ agents: { shell: { command: ['sh', '-c', `echo ${word}`] } } }),
    );
  define('first');
  expectRefusal(await box.attempt(['new']), 'you have not approved that', 'spinney trust');
  expect(await box.run('trust')).toContain('echo first');
  await box.run('new', 'approved');
  await box.run('wait', 'approved');
  expect(await box.run('capture', 'approved')).toBe('first\n');

  define('second');
  expectRefusal(await box.attempt(['new']), 'you have not approved that', 'spinney trust');
});

test('maxSessions is a limit on those running', async ({ box }) => {
  box.settings({ maxSessions: 1 });
  await box.idle('one');
  expectRefusal(await box.attempt(['new']), 'which is the limit', 'maxSessions');
  await box.run('stop', 'one');
  await box.idle('two');
  expectRefusal(await box.attempt(['resume', 'one']), 'which is the limit', 'maxSessions');
});
