import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import { gitFolderOf } from '../support/live-repository.ts';
import { CHECKOUT } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal, stateOf, test } from '../support/scenario.ts';
import { start, swarmFile } from '../support/tasks.ts';

const FIFTY = Array.from({ length: 50 }, (_, index) => `t${index}`);
const ON_A_BUSY_MACHINE = { timeout: 180_000 };

const byName = (tasks) => Object.fromEntries(tasks.map((task) => [task.name, task]));

/** The most that were between their "+" and their "-" at once. */
function peakOf(log: string): number {
  let now = 0;
  return Math.max(...log.split('\n').map((sign) => (sign === '+' ? ++now : --now)));
}

test(
  '50 tasks, 10 at a time, edit one file: 50 results and an untouched checkout',
  ON_A_BUSY_MACHINE,
  async ({ box }) => {
    const untilTen = 'until [ "$(grep -c + ~/log)" -ge 10 ]; do sleep 0.2; done';
    const command = `echo + >> ~/log; ${untilTen}; echo "$SPINNEY_SESSION" >> app.txt; echo - >> ~/log`;
    const before = stateOf(box);
    const file = swarmFile(
      box,
      FIFTY.map((name) => ({ name, command })),
    );
    const { tasks } = await box.json('swarm', file, '--jobs', '10');
    expect(tasks).toMatchObject(
      FIFTY.map((name) => ({ name, exitCode: 0, kept: true, branch: `worktree-${name}`, files: ['app.txt'] })),
    );
    for (const name of FIFTY) expect(box.read(box.in(name, 'app.txt'))).toBe(`${box.read('app.txt')}${name}\n`);
    expect(peakOf(box.read(join(box.home, 'log')))).toBe(10);
    expect(stateOf(box)).toEqual(before);
    expect(box.git('worktree', 'list', '--porcelain')).not.toContain('locked');
  },
);

test('50 tasks that change nothing leave no folder, branch or lock', ON_A_BUSY_MACHINE, async ({ box }) => {
  const file = swarmFile(
    box,
    FIFTY.map((name) => ({ name, command: 'basename "$PWD"' })),
  );
  const { tasks } = await box.json('swarm', file, '--jobs', '10');
  expect(tasks).toMatchObject(FIFTY.map((name) => ({ name, exitCode: 0, kept: false, stdout: `${name}\n` })));
  expectNoWorktrees(box);
  expect((await gitFolderOf(box.repo)).filter((path) => /lock(ed)?$/.test(path))).toEqual([]);
  expect(box.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  expect(await box.sessions()).toEqual([]);
});

test('a task starts from the work that it needs, and a failure stops only those that need it', async ({ box }) => {
  const edit = (from: string, to: string) => `text=$(sed s/${from}/${to}/ app.txt); echo "$text" > app.txt`;
  const file = swarmFile(box, [
    { name: 'both', needs: ['look', 'new'], command: `${edit('ONE', 'UNO')}; cat new.txt` },
    { name: 'upper', command: edit('one', 'ONE') },
    { name: 'look', needs: 'upper', command: 'head -1 app.txt' },
    { name: 'new', command: 'echo fresh > new.txt' },
    { name: 'rival', command: edit('one', '1') },
    { name: 'torn', needs: ['upper', 'rival'], command: 'true' },
    { name: 'bad', isolation: 'none', command: 'pwd; exit 9' },
    { name: 'after', needs: 'bad', command: 'true' },
    { name: 'later', needs: 'after', command: 'true' },
  ]);
  const { code, stdout } = await box.attempt(['swarm', file, '--json']);
  expect(byName(JSON.parse(stdout).tasks)).toMatchObject({
    look: { status: 'succeeded', kept: false, stdout: 'ONE\n' },
    both: { status: 'succeeded', files: ['app.txt'], stdout: 'fresh\n' },
    torn: { status: 'failed', id: null, error: { code: 'conflict', details: ['app.txt'] } },
    bad: { status: 'failed', exitCode: 9, stdout: `${box.repo}\n` },
    after: { status: 'skipped' },
    later: { status: 'skipped' },
  });
  expect(code).toBe(3);
  // It rewrote a line of upper's, and lands after that one and before the other that it needed.
  await box.run('merge', 'upper', 'both', 'new', '--strategy', 'squash');
  expect([box.read('app.txt').split('\n')[0], box.read('new.txt')]).toEqual(['UNO', 'fresh\n']);
  expect(box.branches()).toEqual(['main', 'worktree-rival']);

  // One that was cleaned up and brought back still brings the work that it needed along.
  const pair = [
    { name: 'base', command: 'echo base > base.txt' },
    { name: 'top', needs: 'base', command: 'true' },
  ];
  await box.run('swarm', swarmFile(box, pair));
  await box.run('undo', byName((await box.json('history')).entries).top.id);
  box.write(box.in('top', 'top.txt'), 'top\n');
  await box.run('merge', 'top');
  expect([box.read('base.txt'), box.read('top.txt')]).toEqual(['base\n', 'top\n']);
});

test("a needed task's files go through the commit hooks, and one that refuses cannot spoil them", async ({ box }) => {
  box.hook('pre-commit', 'if [ -e bad.txt ]; then rm bad.txt; exit 1; fi; echo checked > mark.txt; git add mark.txt');
  const file = swarmFile(box, [
    { name: 'good', command: 'echo good > good.txt' },
    { name: 'next', needs: 'good', command: 'cat good.txt mark.txt' },
    { name: 'bad', command: 'echo bad > bad.txt' },
    { name: 'never', needs: 'bad', command: 'true' },
  ]);
  const { stdout } = await box.attempt(['swarm', file, '--json']);
  expect(byName(JSON.parse(stdout).tasks)).toMatchObject({
    next: { status: 'succeeded', stdout: 'good\nchecked\n' },
    never: { status: 'failed', id: null },
  });
  expect(box.gitIn('bad', 'status', '--porcelain')).toBe('?? bad.txt');
});

test('from a pane, tasks build on its uncommitted files, and --merge brings their work back there', async ({ box }) => {
  const before = stateOf(box);
  const file = swarmFile(box, [
    { name: 'first', command: 'echo first >> draft.txt' },
    { name: 'idle', needs: 'first', command: 'true' },
    { name: 'second', needs: 'idle', command: 'echo second >> draft.txt' },
    // What is discarded while the swarm runs is not for --merge to miss.
    { name: 'spare', command: 'echo spare > spare.txt' },
    { name: 'drop', needs: 'spare', command: 'SPINNEY_SESSION_ID= spinney discard spare --yes' },
  ]);
  await box.ran('lead', `echo draft > draft.txt; spinney swarm ${file} --merge`);
  expect(await box.run('capture', 'lead')).toMatch(/5 succeeded\..*\n2 merged\./s);
  expect(box.read(box.in('lead', 'draft.txt'))).toBe('draft\nfirst\nsecond\n');
  expect([stateOf(box), box.branches()]).toEqual([before, ['main', 'worktree-lead']]);
});

test('the worked example lands with --merge, within maxSessions, and a bad file starts nothing', async ({ box }) => {
  box.settings({ maxSessions: 1 });
  const { code, stdout, stderr } = await box.attempt(['swarm', join(CHECKOUT, 'examples/swarm/tasks.yaml'), '--merge']);
  expect(stdout).toMatch(/\nverify +succeeded +\S+ +no changes +The index lists both pages\.\n$/);
  expect(stderr).toMatch(/Merged list-files .*\nMerged list-commits .*\nMerged index .*\n3 merged/);
  expect([code, box.read('report/README.md')]).toEqual([0, '- [files](files.md): 3\n- [commits](commits.md): 1\n']);

  box.git('branch', 'worktree-taken');
  const lines = ['- {name: fine, command: echo > ~/ran}', '- {name: taken, command: ls}', '- name: x', '  prompt: Go'];
  box.write('bad.yaml', [...lines, '  agent: clod', '  from: nowhere', '  need: fine'].join('\n'));
  const refusal = await box.attempt(['swarm', 'bad.yaml']);
  expectRefusal(refusal, 'bad.yaml has 4 mistakes', 'Correct the file', 2);
  expect(refusal.stderr).toMatch(/:2: .*is taken.*\n.*:5: .*"clod".*\n.*:6: .*"nowhere".*\n.*:7: .*"needs"/);
  expect(box.has(join(box.home, 'ran'))).toBe(false);
});

test('a swarm says once that its agent may do nothing unasked', async ({ box }) => {
  box.script('claude', 'true');
  const tasks = ['one', 'two'].map((name) => ({ name, prompt: 'Edit.', isolation: 'none' }));
  const { code, stderr } = await box.attempt(['swarm', swarmFile(box, tasks)]);
  expect([code, stderr.match(/--permission-mode=acceptEdits/g)?.length]).toEqual([0, 1]);
});

test('a run, a race and a task of a swarm each give their agent the model', async ({ box }) => {
  box.script('claude', 'echo "$@"; echo made > made.txt');
  const options = ['--prompt', 'Go', '--model', 'opus'];
  const [run, race, swarm] = await Promise.all([
    box.json('run', '--name', 'alone', ...options),
    box.json('race', '--name', 'rival', '-n', '1', ...options),
    box.json('swarm', swarmFile(box, [{ name: 'one', prompt: 'Go', model: 'opus' }])),
  ]);
  for (const { stdout } of [run, race.contenders[0], swarm.tasks[0]]) expect(stdout).toContain('--model=opus');
});

test('Ctrl+C stops a swarm and keeps its work; a closed terminal does not stop it', async ({ box }) => {
  const plan = (name: string) => [
    { name, command: `echo x > x.txt; ${WAIT}` },
    { name: `${name}-next`, needs: name, command: 'cat x.txt > y.txt' },
  ];
  const stopped = start(box, 'swarm', swarmFile(box, plan('a')), '--json', '--merge');
  await waiting(box);
  stopped.child.kill('SIGINT');
  const { code, stdout } = await stopped.read();
  expect(JSON.parse(stdout)).toMatchObject({
    tasks: [{ status: 'stopped', files: ['x.txt'] }, { status: 'skipped' }],
    merged: [],
  });
  expect(code).toBe(130);

  for (const name of ['b', 'c']) {
    const left = start(box, 'swarm', swarmFile(box, plan(name)));
    await eventually(() => box.read(box.in(name, 'x.txt')));
    left.child.kill('SIGHUP');
    await left.read();
    if (name === 'b') expect(await box.json('swarm', '--stop')).toEqual({ stopped: 1 });
  }
  letGo(box);
  await eventually(() => expect(box.read(box.in('c-next', 'y.txt'))).toBe('x\n'));
  expect(box.branches()).toEqual(['main', 'worktree-a', 'worktree-b', 'worktree-c', 'worktree-c-next']);
});
