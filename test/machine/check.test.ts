import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { change, commitFile, letGo, WAIT, waiting, wasTold } from '../support/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, isRunning, stateOf, test } from '../support/scenario.ts';
import { start } from '../support/tasks.ts';
import { COMMIT, TurnTaker } from '../support/turn-taker.ts';

/** Sessions that keep running, each with an uncommitted file of its name. They are made in this order. */
async function withFiles(box: Sandbox, ...names: string[]): Promise<void> {
  for (const name of names) {
    await box.idle(name);
    box.write(box.in(name, `${name}.txt`), `from ${name}\n`);
  }
}

/** Sets a check that also notes which of the sessions' files it saw. */
function checkWith(box: Sandbox, script: string, settings = {}): void {
  box.settings({ checkCommand: `echo $(ls *.txt | sed '/app/d; s/.txt//') >> "$HOME/runs"; ${script}`, ...settings });
}

const runsOf = (box: Sandbox) => box.read(join(box.home, 'runs')).split('\n').slice(0, -1);
const failsWith = (...names: string[]) =>
  `if ${names.map((name) => `[ -e ${name}.txt ]`).join(' && ')}; then echo clash of ${names.join(' ')}; exit 7; fi`;

async function check(box: Sandbox, ...args: string[]) {
  const { code, stdout } = await box.attempt(['check', '--json', ...args]);
  const run = JSON.parse(stdout);
  return { code, ...run, states: Object.fromEntries(run.sessions.map(({ name, state }) => [name, state])) };
}

test('all work is checked once and left untouched, and its merge needs no second check', async ({ box }) => {
  commitFile(box, 'CHANGELOG.md', undefined, '# Changes\n\n- First\n');
  await withFiles(box, 'a', 'b');
  await box.idle('fresh');
  commitFile(box, 'done.txt', 'b');
  commitFile(box, 'newer.txt');
  for (const name of ['a', 'b']) box.write(box.in(name, 'CHANGELOG.md'), `# Changes\n\n- From ${name}\n- First\n`);
  checkWith(box, 'true');
  box.hook('pre-commit', 'echo hook >> "$HOME/runs"');
  const states = () => [box.repo, box.in('a'), box.in('b')].map((checkout) => stateOf(box, checkout));
  const before = states();

  expect(await box.run('check')).toBe('a and b passed. Resolved CHANGELOG.md (entries merged).\n');
  expect([states(), runsOf(box)]).toEqual([before, ['a b done newer']]);

  await box.run('merge', 'a', 'b');
  expect(runsOf(box).filter((run) => run !== 'hook')).toHaveLength(1);
});

test('two that fail only together are traced to the turn, commits and all', async ({ box }) => {
  await withFiles(box, 'docs');
  const api = await TurnTaker.start(box, 'api');
  const login = await TurnTaker.start(box, 'login');
  for (const file of ['api.txt', 'more']) await api.turn(`echo renamed > ${file}`);
  for (const script of ['echo 1 > one', `${COMMIT} one`, 'echo 3 > three']) await login.turn(script);
  await login.turn('echo old name > login.txt');
  await login.turn(`echo 5 >> login.txt; ${COMMIT} five --amend`);
  checkWith(box, failsWith('api', 'login'));

  const { code, stdout, stderr } = await box.attempt(['check']);

  expect(stderr).toContain(
    "api and login each pass, and fail together since login's turn 4.\n    clash of api login\n",
  );
  expect(stderr).not.toContain('trying api');
  expect([code, stdout]).toEqual([4, 'docs and api passed.\n']);
});

test('each of several failures is found, and the last result outlasts the server', async ({ box }) => {
  await withFiles(box, 'a', 'b', 'c', 'd');
  checkWith(box, `${failsWith('a', 'c')}; ${failsWith('d')}`);
  const found = await check(box);
  expect(found).toMatchObject({
    code: 4,
    failures: [
      { names: ['a', 'c'], exitCode: 7, output: ['clash of a c'] },
      { names: ['d'], output: ['clash of d'] },
    ],
    states: { a: 'passed', b: 'passed', c: 'failed', d: 'failed' },
  });

  await box.run('server', 'stop');
  expect(await check(box, '--last')).toEqual(found);
});

test("--ask sends the finding, the output and the other side's diff, under the names of now", async ({ box }) => {
  await withFiles(box, 'a', 'b');
  box.write(box.in('a', 'a.txt'), 'from \x1b[201~a\n');
  box.write(box.in('a', '.env.local'), 'KEY=hush\n');
  checkWith(box, `echo "at $PWD/b.txt"; ${failsWith('a', 'b')}`);
  await check(box);
  await box.run('rename', 'a', 'api');

  expect((await box.attempt(['check', '--last', '--ask'])).stderr).toContain('Asked the agent of b to fix it.');
  await wasTold(box, 'b', 'api and b each pass, and fail together', 'at b.txt', 'clash of a b', '+from ␛[201~a');
  expect(await box.pane('b', { history: true })).not.toContain('hush');
});

test('--ask sends nothing to a shell, and says so in place of advising it', async ({ box }) => {
  await box.run('new', 'a');
  box.write(box.in('a', 'a.txt'), '');
  checkWith(box, failsWith('a'));
  const { code, stderr } = await box.attempt(['check', '--ask']);
  expect([code, stderr.trimEnd().split('\n').slice(-2)]).toEqual([
    4,
    ['    clash of a', expect.stringMatching(/^This was not sent\. a is a shell/)],
  ]);
});

test('the key shows a failure that is still current without running it again, and lands the rest', async ({
  box,
  open,
}) => {
  await withFiles(box, 'a', 'b');
  checkWith(box, failsWith('a', 'b'));
  await check(box);
  const runs = runsOf(box);
  const screen = await open();

  screen.press('V');
  await screen.sees('a and b each pass, and fail together', 'clash of a b');
  screen.type('m');
  await screen.sees('Merge a into main?', 'a.txt');
  screen.type('y');
  await screen.sees('Merged a into main');

  expect(runsOf(box)).toEqual(runs);
});

test('a failure that does not repeat is flaky, and blames no one', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  checkWith(box, '! mkdir "$HOME/once"');
  expect(await check(box)).toMatchObject({ code: 0, flaky: true, failures: [], runs: 2 });
});

test('a flaky failure on the way does not put the blame on the wrong session', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  checkWith(box, `${failsWith('b')}; [ ! -e a.txt ] || ! mkdir "$HOME/once"`);
  expect(await check(box)).toMatchObject({ flaky: true, failures: [{ names: ['b'] }], states: { a: 'passed' } });
});

test('a target that fails by itself blames no session', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  commitFile(box, 'broken.txt');
  checkWith(box, failsWith('broken'));
  expect(await check(box)).toMatchObject({
    code: 4,
    failures: [{ names: [], blamed: null, message: expect.stringContaining('main fails the check by itself') }],
    states: { a: 'unchecked', b: 'unchecked' },
  });
});

test('a conflict is reported with whom it is with, and the rest are checked', async ({ box }) => {
  await withFiles(box, 'a', 'b', 'c', 'd');
  change(box, 'a', 'one', 'A');
  change(box, 'b', 'one', 'B');
  change(box, 'c', 'ten', 'C');
  change(box, null, 'ten', 'main');
  box.commit('Ten');
  checkWith(box, 'true');

  const { code, stdout, stderr } = await box.attempt(['check']);

  expect(stderr).toMatch(/b conflicts with a in 1 file.*app\.txt.*c conflicts with main in 1 file/s);
  expect([code, stdout, runsOf(box)]).toEqual([3, 'a and d passed.\n', ['a d']]);
});

test('each target has its own check, with forks and stacked sessions in it', async ({ box }) => {
  box.git('branch', 'release');
  await withFiles(box, 'a');
  box.commit('A', box.in('a'));
  await box.run('fork', 'a', 'fork');
  box.write(box.in('fork', 'a.txt'), 'changed by its fork\n');
  await box.idle('top', '--from', (await box.session('a')).branch);
  await box.idle('fix', '--from', 'release');
  for (const name of ['top', 'fix']) box.write(box.in(name, `${name}.txt`), 'x\n');
  checkWith(box, '[ ! -e a.txt ] || grep -q fork a.txt');

  await box.run('check');
  expect(runsOf(box)).toEqual(['a top', 'fix']);
});

test("a child is checked with its parent's uncommitted work", async ({ box }) => {
  await withFiles(box, 'lead');
  await box.attempt(['new', 'child', '--', 'cat'], { env: { SPINNEY_SESSION_ID: (await box.session('lead')).id } });
  box.write(box.in('child', 'child.txt'), 'x\n');
  box.write(box.in('lead', 'later.txt'), 'x\n');
  checkWith(box, failsWith('child', 'later', 'lead'));
  expect(await check(box, 'child')).toMatchObject({ failures: [{ names: ['child'] }], states: { lead: 'passed' } });
});

test('the contenders of a race are checked apart', async ({ box }) => {
  const agents = { one: { promptArgs: ['{prompt}'] }, two: { promptArgs: ['{prompt}'] } };
  for (const name of Object.keys(agents)) box.script(name, `echo ${name} > answer.txt`);
  box.settings({ agents });
  await box.run('race', '--prompt', 'Answer', '--agent', 'one', '--agent', 'two');
  checkWith(box, '! grep -q one answer.txt', { agents });
  expect((await check(box)).states).toEqual({ 'answer-1': 'failed', 'answer-2': 'passed' });
});

test('Ctrl+C ends the check, and keeps what it has found', async ({ box }) => {
  const work = await TurnTaker.start(box);
  for (const file of ['early', 'late']) await work.turn(`echo > ${file}.txt`);
  checkWith(box, `${failsWith('late')}; if [ -e early.txt ]; then ${WAIT}; fi`);
  const { child, read } = start(box, 'check');
  const pid = await waiting(box);
  child.kill('SIGINT');
  expect(await read()).toMatchObject({
    code: 130,
    stderr: expect.stringMatching(/The check was cancelled.*work fails on main\./s),
  });
  await eventually(() => expect(isRunning(pid)).toBe(false));
});

test('a session that is discarded meanwhile is left out, and blamed for nothing', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  checkWith(box, `${WAIT}; ${failsWith('b')}`);
  const checking = check(box);
  await waiting(box);
  await box.run('discard', 'b', '--yes');
  letGo(box);
  expect(await checking).toMatchObject({ failures: [], states: { a: 'passed', b: 'left-out' } });
});

test('nothing runs without a check command that is approved, or for an agent that may not merge', async ({ box }) => {
  await withFiles(box, 'a');
  expectRefusal(await box.attempt(['check']), 'no checkCommand', 'project.json');
  box.write('.spinney/project.json', JSON.stringify({ checkCommand: 'echo > "$HOME/runs"' }));
  expectRefusal(await box.attempt(['check']), 'checkCommand', 'spinney trust');
  await box.run('trust');
  const env = { SPINNEY_SESSION_ID: (await box.session('a')).id };
  expectRefusal(await box.attempt(['check'], { env }), 'not run a check', '"agentsMay": ["merge"]');
  expect(box.has(join(box.home, 'runs'))).toBe(false);
});
