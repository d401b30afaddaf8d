import { existsSync, rmSync, statSync, truncateSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { addOrigin } from '../support/landing.ts';
import { expectRefusal, need, stateOf, test } from '../support/scenario.ts';
import { COMMIT, CONFLICT, TurnTaker } from '../support/turn-taker.ts';

test('the command says where it went, and how to go back', async ({ box }) => {
  const work = await TurnTaker.start(box);
  for (const text of ['one', 'two', 'three']) await work.turn(`echo ${text} > a`);
  const { rewind } = await box.json('rewind', 'work', '--turn', '1');
  expect(rewind).toMatchObject({ turn: 1, droppedTurns: [2, 3], prompt: 'echo two > a', conversation: 'none' });
  expect((await box.json('history')).entries).toMatchObject([{ id: rewind.undo, cause: 'rewind', name: 'work' }]);
});

test('each rewind goes back one more turn, as far as the start', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const states = [work.state(), await work.turn('echo 1 > a')];
  await work.turn('echo 2 > a');
  for (const state of states.reverse()) {
    await work.call('rewind');
    expect(work.state()).toEqual(state);
  }
  expectRefusal(await box.attempt(['rewind', 'work']), 'no turn to take back', 'spinney checkpoints work');
});

test('a dropped turn keeps its number, and can be returned to', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo 1 > a');
  const second = await work.turn('echo 2 > a');
  await work.call('rewind');
  await work.turn('echo 3 > b');
  expect((await work.turns()).map(({ turn, dropped }) => [turn, dropped])).toEqual([
    [1, false],
    [2, true],
    [3, false],
  ]);
  await work.call('rewind', { turn: 2 });
  expect(work.state()).toEqual(second);
});

test("what the user changed before the last turn stays, even in the turn's own file", async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo agent > a');
  work.write('a', 'user\n');
  await work.turn('echo agent >> a');
  await work.call('rewind');
  expect(work.read('a')).toBe('user\n');
});

test('what the user changed after the last turn comes back with undo', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo agent > a');
  work.write('mine', 'user\n');
  await work.call('rewind');
  expect(work.has('mine')).toBe(false);
  await box.run('undo');
  expect(work.read('mine')).toBe('user\n');
});

test('undo names the checkpoint of the work that gave way to it', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo 1 > a');
  await work.call('rewind');
  work.write('later', 'later\n');
  const { undone } = await box.json('undo');
  await work.call('rewind', { checkpoint: undone.saved });
  expect(work.read('later')).toBe('later\n');
});

test('a worktree that was cleaned up for being empty comes back with the undo of its rewind', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const built = await work.turn(`echo 1 > a; ${COMMIT} one; echo 2 > b`);
  await work.call('rewind');
  await work.call('send', { text: '\x04', enter: false });
  await eventually(async () => expect(await box.sessions()).toEqual([]));
  await box.run('undo');
  expect(work.state()).toEqual(built);
});

test('a working program is interrupted first, and its turn is the one taken back', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const good = await work.turn('echo good > a');
  await work.begin('while :; do echo bad >> a; echo bad > b; sleep 0.01; done');
  await eventually(() => expect(work.has('b')).toBe(true));
  const { state } = await work.call('rewind');
  expect(state).not.toBe('working');
  expect(work.state()).toEqual(good);
});

test('a turn that does not exist interrupts nothing', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.begin('cat');
  await box.until('working', 'work');
  expectRefusal(await box.attempt(['rewind', 'work', '--turn', '7']), 'has no turn 7', 'spinney checkpoints work');
  expect((await box.session('work')).state).toBe('working');
});

test('commits and staged files come back after git has collected them', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const good = await work.turn(`echo a > a; ${COMMIT} one; echo staged > b; git add b; echo later > b`);
  await work.turn('git reset -q --hard main');
  box.git('reflog', 'expire', '--expire=now', '--all');
  box.git('gc', '--quiet', '--prune=now');
  await work.call('rewind');
  expect(work.state()).toEqual(good);
  box.git('fsck', '--no-dangling');
});

test('the LFS files of dropped commits outlast a prune', async ({ box, skip }) => {
  need(box, 'git-lfs', skip);
  box.git('lfs', 'install');
  box.git('lfs', 'track', '*.bin');
  box.commit('Track');
  addOrigin(box);
  const work = await TurnTaker.start(box);
  await work.turn(`for text in one two; do echo $text > model.bin; ${COMMIT} $text; done`);
  await work.call('rewind');
  box.git('lfs', 'prune');
  await box.run('undo');
  expect(work.git('cat-file', '--filters', 'HEAD~:model.bin')).toBe('one');
});

test("an ignored file's content never reaches the repository", async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn(`echo SECRET=1 > .env; echo a > a; ${COMMIT} one`);
  const id = work.git('hash-object', '.env');
  await work.turn('rm .env; git reset -q --hard main; git reflog expire --expire=now --all; git gc -q --prune=now');
  await work.call('rewind');
  expect(work.read('.env')).toBe('SECRET=1\n');
  expect(() => box.git('cat-file', '-e', id)).toThrow();
});

test('the target is never moved back, even if the agent has checked it out', async ({ box }) => {
  const work = await TurnTaker.start(box);
  box.git('checkout', '--quiet', '--detach');
  await work.turn('git checkout -q main');
  await work.turn(`echo a > a; ${COMMIT} one`);
  const tip = box.git('rev-parse', 'main');
  await work.call('rewind');
  expect([box.git('rev-parse', 'main'), work.has('a')]).toEqual([tip, false]);
});

test('nothing is written or deleted through a link that has taken the place of a folder', async ({ box }) => {
  box.write('outside/a', 'theirs\n');
  box.write('outside/lib.txt', 'theirs\n');
  const work = await TurnTaker.start(box);
  const good = await work.turn('mkdir made; echo a > made/a; rm src/lib.txt; echo a > src/a');
  await work.turn(`rm -r made src; ln -s ${box.repo}/outside made; ln -s ${box.repo}/outside src; git add src`);
  const main = stateOf(box);
  await work.call('rewind');
  expect({ work: work.state(), main: stateOf(box) }).toEqual({ work: good, main });
});

test("setup's links and copies come back, and stay out of the work", async ({ box }) => {
  box.write('.env', 'SECRET=1\n');
  box.write('CLAUDE.md', 'rules\n');
  const work = await TurnTaker.start(box);
  const start = work.state();
  await work.turn('rm .env CLAUDE.md; echo own > CLAUDE.md');
  await work.call('rewind');
  expect(work.state()).toEqual(start);
  expect((await work.call('inspect')).work).toMatchObject({ edited: [], untracked: [], ignored: [] });
});

test('caches are left alone, even after the ignore rules have lost them', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('mkdir node_modules; echo a > node_modules/a; echo 1 > b');
  await work.turn(': > .gitignore');
  await work.call('rewind');
  expect(work.read('node_modules/a')).toBe('a\n');
});

test('a cache that came with the dropped ignore rules stays, and is no part of the work', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo __pycache__ >> .gitignore; mkdir __pycache__; echo a > __pycache__/a.pyc');
  await work.call('rewind');
  expect([work.has('__pycache__/a.pyc'), (await work.call('diff')).files]).toEqual([true, []]);
});

test('an ignored folder that is too large to save is not merged once its rule has gone', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo a > a');
  await work.turn(
    'echo data/ >> .gitignore; mkdir data; echo SECRET > data/key; head -c 30000000 /dev/zero > data/1; cp data/1 data/2',
  );
  await work.call('rewind');
  expect([work.read('data/key'), (await work.call('diff')).files.map(({ path }) => path)]).toEqual(['SECRET\n', ['a']]);
});

test('of a folder that has outgrown the limit, only what is overwritten is touched', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('mkdir notes; echo old > notes/stamp');
  await work.turn('echo new > notes/stamp; head -c 60000000 /dev/zero > notes/big');
  await work.call('rewind');
  const rewound = [work.read('notes/stamp'), work.has('notes/big')];
  await box.run('undo');
  expect([rewound, work.read('notes/stamp')]).toEqual([['old\n', true], 'new\n']);
});

test('a link that comes back after "unlink" is again no part of the work', async ({ box }) => {
  box.write('CLAUDE.md', 'rules\n');
  const work = await TurnTaker.start(box);
  await box.run('unlink', work.path('CLAUDE.md'));
  await work.turn('echo more >> CLAUDE.md');
  await work.call('rewind', { turn: 0 });
  expect([work.read('CLAUDE.md'), (await work.call('diff')).files]).toEqual(['rules\n', []]);
});

test("a copy that comes back has what the main checkout's has now", async ({ box }) => {
  box.write('.env', 'KEY=1\n');
  const work = await TurnTaker.start(box);
  await work.turn('rm .env');
  box.write('.env', 'KEY=22\n');
  await work.call('rewind');
  expect(work.read('.env')).toBe('KEY=22\n');
});

test('a child whose collected work is dropped has that work to give again', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn(`spinney new kid -- sh -c 'echo k > k'; spinney wait kid`);
  await work.turn('spinney collect kid --keep');
  await work.call('rewind');
  expect(work.has('k')).toBe(false);
  await box.run('collect', 'kid');
  expect(work.read('k')).toBe('k\n');
});

test('a rewind past a merge says that the merge stays', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo a > a');
  await box.run('merge', 'work', '--keep');
  expect((await box.attempt(['rewind', 'work'])).stderr).toMatch(/still in main.*spinney undo \w+/);
});

test('a session that was cleaned up says how to get its checkpoints back', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo a > a');
  await work.turn('rm a');
  await work.call('send', { text: '\x04', enter: false });
  await eventually(async () => expect(await box.sessions()).toEqual([]));
  const [id] = /(?<=spinney undo )\w+/.exec((await box.attempt(['rewind', 'work'])).stderr);
  await box.run('undo', id);
  await work.call('rewind');
  expect(work.read('a')).toBe('a\n');
});

test('a turn whose checkpoint could not be saved is still the last turn', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const good = await work.turn('echo 1 > one');
  const scratch = `${box.repo}/.git/spinney/scratch`;
  await work.begin(`rm -r ${scratch}; : > ${scratch}; echo 2 > two`);
  await eventually(() => expect(box.read('.git/spinney/server.log')).toContain('checkpoint of work'));
  rmSync(scratch);
  expect([(await work.call('rewind')).rewind.droppedTurns, work.state()]).toEqual([[2], good]);
});

test("a turn that overtakes a slow checkpoint does not pass for the user's edits", async ({ box }) => {
  box.git('config', 'filter.slow.clean', `while [ ! -e ${box.folder}/go ]; do sleep 0.02; done; cat`);
  box.write('.gitattributes', 'big filter=slow\n');
  box.commit('Filter');
  const work = await TurnTaker.start(box);
  await work.turn('echo good > one');
  work.write('big', 'user\n');
  work.write('one', 'better\n');
  await work.turn(`echo wreck > one; : > ${box.folder}/go`);
  const { files } = await work.call('diff', { turn: 2 });
  await work.call('rewind');
  expect([files, work.read('one'), work.has('big')]).toMatchObject([[{ path: 'one' }], 'better\n', true]);
});

describe('a file too large to save', () => {
  const MB = 1024 * 1024;

  test('stays, and is named', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo 1 > a');
    work.write('data.bin', '');
    truncateSync(work.path('data.bin'), 60 * MB);
    expect(await box.run('rewind', 'work')).toContain('data.bin');
    expect([work.has('a'), statSync(work.path('data.bin')).size]).toEqual([false, 60 * MB]);
  });

  test('does not pass for new work when the rewind is undone', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo 1 > a');
    work.write('data.bin', '');
    truncateSync(work.path('data.bin'), 60 * MB);
    await work.call('rewind');
    expect((await box.json('undo')).undone.saved).toBeNull();
  });

  test('is saved after all if the rewind has to overwrite it', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo small > data.bin');
    await work.turn('echo 2 > a');
    truncateSync(work.path('data.bin'), 60 * MB);
    await work.call('rewind');
    expect(work.read('data.bin')).toBe('small\n');
    await box.run('undo');
    expect(statSync(work.path('data.bin')).size).toBe(60 * MB);
  });
});

test("a submodule's commit and files go back too", async ({ box }) => {
  box.git('clone', '--quiet', box.repo, `${box.folder}/lib`);
  box.git('config', '--global', 'protocol.file.allow', 'always');
  box.git('submodule', '--quiet', 'add', `${box.folder}/lib`, 'lib');
  box.commit('Add lib');
  const work = await TurnTaker.start(box);
  const good = await work.turn(`cd lib; echo a > a; ${COMMIT} one; echo b > b; echo edit > app.txt`);
  const wrecked = await work.turn(`cd lib; rm b; git reset -q --hard HEAD~; echo c > c; cd ..; ${COMMIT} bump`);
  await work.call('rewind');
  const rewound = work.state();
  await box.run('undo');
  expect({ rewound, undone: work.state() }).toEqual({ rewound: good, undone: wrecked });
});

test('with the index locked, nothing is changed', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const state = await work.turn('echo 1 > a');
  box.write('.git/worktrees/work/index.lock', '');
  expectRefusal(await box.attempt(['rewind', 'work']), 'Another git command', 'index.lock');
  expect(work.state()).toEqual(state);
});

describe('with a filter that checks files out', () => {
  async function twoTurns(box, smudge: string) {
    box.git('config', 'filter.odd.clean', 'cat');
    box.git('config', 'filter.odd.smudge', 'cat');
    box.git('config', 'filter.odd.required', 'true');
    box.write('.gitattributes', 'app.txt filter=odd\n');
    box.commit('Filter');
    const work = await TurnTaker.start(box);
    const states = [await work.turn('echo 1 > a'), await work.turn('echo 2 > app.txt; echo 2 > a; echo 2 > b')];
    box.script('odd', `[ -e ${box.folder}/ran ] && exec cat; : > ${box.folder}/ran; ${smudge}`);
    box.git('config', 'filter.odd.smudge', 'odd');
    return { work, states };
  }

  test('a rewind that fails halfway puts everything back', async ({ box }) => {
    const { work, states } = await twoTurns(box, 'exit 1');
    expect((await box.attempt(['rewind', 'work'])).code).toBe(1);
    expect({ state: work.state(), ...(await box.json('history')) }).toEqual({ state: states[1], entries: [] });
  });

  test('a rewind whose server is killed halfway is finished by the next', async ({ box }) => {
    const { work, states } = await twoTurns(box, `while [ ! -e ${box.folder}/go ]; do sleep 0.02; done; cat`);
    const rewinding = box.attempt(['rewind', 'work']);
    await eventually(() => expect(existsSync(`${box.folder}/ran`)).toBe(true));
    await box.kill('project');
    box.write(`${box.folder}/go`, '');
    await rewinding;
    await work.checkpoints();
    const rewound = work.state();
    await box.run('undo');
    expect([rewound, work.state()]).toEqual(states);
  });
});

describe('fork --turn', () => {
  test('starts from that turn, and leaves the original as it is', async ({ box }) => {
    const work = await TurnTaker.start(box);
    const first = await work.turn(
      `echo a > a; ${COMMIT} one; echo s > s; git add s; echo u > u; mkdir notes; echo n > notes/n`,
    );
    const second = await work.turn(`rm -r notes u; echo b > b; ${COMMIT} two`);
    const { pid } = await box.session('work');
    await box.run('fork', 'work', 'other', '--turn', '1');
    const { status: _, ...forked } = new TurnTaker(box, 'other').state();
    expect(first).toMatchObject(forked);
    expect(forked.files).toEqual(first.files);
    expect([work.state(), (await box.session('work')).pid]).toEqual([second, pid]);
  });

  test('refuses a turn that ended in the middle of a rebase', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn(`${CONFLICT}; git rebase side`);
    expectRefusal(await box.attempt(['fork', 'work', '--turn', '1']), 'middle of a rebase', 'spinney checkpoints work');
  });

  test('keeps an edited copy of a secret out of the work', async ({ box }) => {
    box.write('.env', 'SECRET=1\n');
    const work = await TurnTaker.start(box);
    await work.turn('echo "HERE=$PWD/db" >> .env; : > .gitignore');
    await work.call('fork', { name: 'other', turn: 1 });
    const other = new TurnTaker(box, 'other');
    expect(other.read('.env')).toBe(`SECRET=1\nHERE=${other.path('db')}\n`);
    expect((await other.call('diff')).files.map(({ path }) => path)).toEqual(['.gitignore']);
  });
});
