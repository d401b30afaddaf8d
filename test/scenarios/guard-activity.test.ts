import { appendFileSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { appendActivity, deleteActivity, MAX_LOG_BYTES, readActivity } from '../../src/guard/activity.ts';
import { afterTool } from '../../src/guard/tool-hooks.ts';
import { agentIn, Caller, patchOf, SESSION_ID } from '../support/guard.ts';
import { test } from '../support/scenario.ts';
import { sh } from '../support/setting-up.ts';

const AFTER = { hook_event_name: 'PostToolUse' };
const NOTHING = { writes: [], denials: [], credentialReads: [], truncated: false };
const LOG = `.git/spinney/activity/${SESSION_ID}.jsonl`;
const time = expect.stringMatching(/^\d{4}-.*Z$/);

const activityOf = ({ stateDir }: Caller) => readActivity(stateDir, SESSION_ID);

function ran(agent: Caller, tool: string, input: object, fields: object = {}): Promise<string | undefined> {
  return afterTool(agent.payload(tool, input, { ...AFTER, ...fields }), agent.env);
}

test('writes are listed as asked for, then as confirmed, and flagged outside the repository', async ({ box }) => {
  const agent = await agentIn(box);
  expect(await activityOf(agent)).toEqual(NOTHING);
  for (let turn = 0; turn < 2; turn++) {
    await agent.write('app.txt');
    await ran(agent, 'Write', { file_path: 'app.txt' });
  }
  await agent.write('app.txt');
  await agent.write(join(box.home, 'declined'));
  await ran(agent, 'write_file', { file_path: 'failed' }, { tool_response: { error: { message: 'No' } } });
  await ran(agent, 'apply_patch', { command: patchOf('*** Delete File: old') });
  const command = 'echo x > made 2> /dev/null || echo x > not-made';
  await agent.shell(command);
  box.write(box.in('a', 'made'), 'x');
  await ran(agent, 'Bash', { command });

  expect((await activityOf(agent)).writes).toEqual([
    { path: box.in('a', 'app.txt'), count: 2, confirmed: true, outside: false, time },
    { path: join(box.home, 'declined'), count: 1, confirmed: false, outside: true, time },
    { path: box.in('a', 'old'), count: 1, confirmed: true, deleted: true, outside: false, time },
    { path: box.in('a', 'not-made'), count: 1, confirmed: false, outside: false, time },
    { path: box.in('a', 'made'), count: 1, confirmed: true, outside: false, time },
  ]);
  await deleteActivity(agent.stateDir, SESSION_ID);
  expect(await activityOf(agent)).toEqual(NOTHING);
});

test('denials are listed, in a private log that holds no contents', async ({ box }) => {
  const agent = await agentIn(box);
  const path = join(box.repo, 'app.txt');
  await agent.ask('apply_patch', { command: patchOf('*** Add File: fine', '+CONTENT', `*** Delete File: ${path}`) });
  await agent.shell('cat > fine <<EOF\nCONTENT\nEOF\ngit reset --hard');
  await agent.shell(`echo CONTENT > ${path}`);
  expect(await activityOf(agent)).toEqual({
    ...NOTHING,
    denials: [
      { time, tool: 'apply_patch', path, reason: expect.stringContaining('the main checkout') },
      { time, tool: 'Bash', command: 'git reset --hard', reason: expect.stringContaining('throw away') },
      { time, tool: 'Bash', path, reason: expect.stringContaining('the main checkout') },
    ],
  });
  expect(box.read(LOG)).not.toContain('CONTENT');
  expect(statSync(join(box.repo, LOG)).mode & 0o777).toBe(0o600);
});

test('reads of credentials are flagged and never denied, in a plain session too', async ({ box }) => {
  await box.idle('plain', '--no-worktree');
  const agent = new Caller(box, box.repo, { SPINNEY_WORKTREE: undefined, SPINNEY_STATE_DIR: undefined });
  const home = (path: string) => join(box.home, path);
  for (const path of ['.env', '.env.example', home('.netrc'), home('.ssh/id_rsa'), home('.ssh/id_rsa.pub')]) {
    box.write(path, '');
  }
  symlinkSync(home('.netrc'), join(box.repo, 'innocent'));
  const calls: [string, object][] = [
    ['Bash', { command: 'grep -n .env .gitignore; cat app.txt .env.example .env.missing; ls ~/.ssh' }],
    ['Read', { file_path: 'src/environment.ts' }],
    ['Read', { file_path: '~/.aws/credentials' }],
    ['Read', { file_path: 'innocent' }],
    ['read_file', { file_path: home('.codex/auth.json') }],
    ['read_many_files', { include: ['README.md', '.npmrc'] }],
    ['Grep', { pattern: 'KEY', path: 'src', glob: '.env*' }],
    ['Bash', { command: 'cd ~ && sudo cat .ssh/* | head; base64 < .netrc' }],
    ['Bash', { command: 'grep -A 2 KEY .env' }],
    ['Bash', { command: '. ./.env' }],
  ];
  for (const call of calls) {
    expect(await agent.ask(...call)).toBeUndefined();
    await ran(agent, ...call);
  }
  expect((await activityOf(agent)).credentialReads.map(({ tool, path, count }) => [tool, path, count])).toEqual([
    ['Read', home('.aws/credentials'), 1],
    ['Read', join(box.repo, 'innocent'), 1],
    ['read_file', home('.codex/auth.json'), 1],
    ['read_many_files', join(box.repo, '.npmrc'), 1],
    ['Grep', join(box.repo, 'src/.env*'), 1],
    ['Bash', home('.ssh/id_rsa'), 1],
    ['Bash', home('.netrc'), 1],
    ['Bash', join(box.repo, '.env'), 2],
  ]);
});

test('a log that cannot be written changes no decision', async ({ box }) => {
  const agent = await agentIn(box);
  box.write('.git/spinney/activity', 'a file in the way');
  expect(await agent.write('app.txt')).toBeUndefined();
  expect(await agent.write('../../../app.txt')).toContain('the main checkout');
  expect(await ran(agent, 'Bash', { command: 'git stash > app.txt' })).toContain('share one git stash');
});

test('the log is bounded, says when it has dropped records, and survives lines that it cannot read', async ({
  box,
}) => {
  const stateDir = box.home;
  const folder = join(stateDir, 'activity');
  const deny = (reason: string) => appendActivity(stateDir, '../s', [{ kind: 'denial', tool: 'Bash', reason }]);
  deny('first');
  const strange = '{"version":2,"time":"t","kind":"denial","reason":"later"}\nnull\n{"version":1,"ti\n';
  appendFileSync(join(folder, readdirSync(folder)[0]), strange);
  expect(await readActivity(stateDir, '../s')).toMatchObject({ denials: [{ reason: 'first' }], truncated: false });

  for (let count = 0; count < 3000; count++) deny('x'.repeat(5000));
  deny('last');
  const { denials, truncated } = await readActivity(stateDir, '../s');
  expect([denials.at(-1)?.reason, truncated]).toEqual(['last', true]);
  const sizes = readdirSync(folder).map((name) => statSync(join(folder, name)).size);
  expect(sizes).toHaveLength(2);
  expect(Math.max(...sizes)).toBeLessThan(MAX_LOG_BYTES + 2000);
  await deleteActivity(stateDir, '../s');
  expect(readdirSync(folder)).toEqual([]);
});

test('the model is warned after a command that changes the shared stash', async ({ box }) => {
  const agent = await agentIn(box);
  box.git('init', '--quiet', join(box.home, 'other'));
  for (const command of ['git stash', 'git stash -u && npm test', 'cd src; git stash pop', 'git stash drop']) {
    expect(await agent.shell(command)).toBeUndefined();
    expect(await ran(agent, 'Bash', { command }), command).toContain('share one git stash');
  }
  for (const command of ['git stash list', 'git stash show -p', 'echo git stash', 'git -C ~/other stash']) {
    expect(await ran(agent, 'Bash', { command }), command).toBeUndefined();
  }
  for (const payload of [null, 'x', AFTER]) expect(await afterTool(payload, agent.env)).toBeUndefined();

  for (const [hookEventName, tool] of [
    ['PostToolUse', 'Bash'],
    ['AfterTool', 'run_shell_command'],
  ]) {
    const { stdout } = agent.run(agent.payload(tool, { command: 'git stash' }, { hook_event_name: hookEventName }));
    expect(JSON.parse(stdout)).toEqual({
      hookSpecificOutput: { hookEventName, additionalContext: expect.stringContaining('git stash list') },
    });
  }
});

test.for([
  ['rm app.txt src/lib.txt', ['app.txt', 'src/lib.txt']],
  ['rm *.txt', ['app.txt']],
  ['rm -r src', ['src']],
  ['git rm -q app.txt', ['app.txt']],
])('what "%s" deletes is listed', async ([command, files]: [string, string[]], { box }) => {
  const agent = await agentIn(box);
  await agent.shell(command);
  sh(box, command, box.in('a'));
  await ran(agent, 'Bash', { command });
  expect((await activityOf(agent)).writes).toMatchObject(
    files.map((file) => ({ path: box.in('a', file), deleted: true, confirmed: true })),
  );
});

test('a deletion that did not happen is not confirmed', async ({ box }) => {
  const agent = await agentIn(box);
  const command = 'false && rm app.txt';
  await agent.shell(command);
  await ran(agent, 'Bash', { command });
  expect((await activityOf(agent)).writes).toMatchObject([{ deleted: true, confirmed: false }]);
});
