import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { bytesUnder } from '../../src/os/bulk-files.ts';
import { eventually } from '../support/eventually.ts';
import { expectRefusal, stateOf, test } from '../support/scenario.ts';
import { COMMIT, TurnTaker } from '../support/turn-taker.ts';

const STORE = '.git/spinney/store/checkpoints';

function storedFiles(box): Record<string, number> {
  const paths = readdirSync(join(box.repo, STORE), { recursive: true, encoding: 'utf8' });
  const stats = paths.map((path) => [path, statSync(join(box.repo, STORE, path), { throwIfNoEntry: false })]);
  return Object.fromEntries(stats.filter(([, each]) => each?.isFile()).map(([path, { size }]) => [path, size]));
}

const changedIn = ({ files }) => files.map(({ path }) => path);

test('a program that reports nothing gets a checkpoint within a minute of a change', async ({ box }) => {
  const started = await box.idle('work');
  box.write(box.in('work', 'a'), 'a\n');
  const listed = async () => (await box.ask('checkpoints', { session: started.name })).checkpoints;
  await expect.poll(listed, { timeout: 60_000, interval: 500 }).toMatchObject([{ turn: 0 }, { turn: 1, added: 1 }]);
});

test('each turn is listed with its prompt, time and line counts', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('seq 3 > a');
  await work.turn(`rm src/lib.txt; echo 4 >> a; ${COMMIT} one`);
  await work.turn('true');
  const time = expect.stringMatching(/^\d{4}-/);
  expect((await box.json('checkpoints', 'work')).checkpoints).toMatchObject([
    { turn: 0, cause: 'start' },
    { turn: 1, prompt: 'seq 3 > a', time, files: 1, added: 3, removed: 0 },
    { turn: 2, files: 2, added: 1, removed: 1 },
    { turn: 3, prompt: 'true', files: 0 },
  ]);
});

test('a turn that changed only ignored files does not pass for one that changed nothing', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo a > .env');
  expect(await box.run('checkpoints', 'work')).toContain('1 file outside the diff');
});

test('a new worktree is as its start has it, with what setup and a hook have put there', async ({ box }) => {
  box.write('.env', 'SECRET=1\n');
  box.write('CLAUDE.md', 'rules\n');
  box.write('notes/plan', 'plan\n');
  box.write('.worktreeinclude', 'notes/\n');
  await box.idle('included');
  rmSync(join(box.repo, '.worktreeinclude'));
  await box.idle('plain');
  box.hook('post-checkout', 'echo made > made.txt');
  await box.idle('hooked');
  for (const session of ['included', 'plain', 'hooked']) {
    await box.until('running', session);
    expect(await box.ask('checkpoint', { session })).toMatchObject({ name: session, isNew: false });
  }
});

test('the start is saved before a program that writes at once', async ({ box }) => {
  await box.ran('work', 'echo a > a');
  await box.run('rewind', 'work', '--turn', '0');
  expect(box.has(box.in('work', 'a'))).toBe(false);
});

test("a typed turn that writes at once keeps its own changes, and not the user's", async ({ box, open }) => {
  box.write('outside/lib.txt', 'theirs\n');
  const work = await TurnTaker.start(box);
  await work.turn('mkdir made; echo m > made/m');
  work.write('user', 'u\n');
  const screen = await open();
  screen.type(`echo a > agent; mv made moved; rm -r app.txt src; ln -s ${box.repo}/outside src\r`);
  await eventually(async () => expect(await work.turns()).toHaveLength(2));
  expect(changedIn(await work.call('diff', { turn: 2 }))).toEqual([
    'agent',
    'app.txt',
    'moved/m',
    'src',
    'src/lib.txt',
  ]);
});

test('turns that pass while the project server is dead are recorded by the next', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const start = work.state();
  await work.begin(`while [ ! -e ${box.folder}/go ]; do sleep 0.02; done; echo a > a`);
  await box.until('working', 'work');
  await box.kill('project');
  box.write(`${box.folder}/go`, '');
  await eventually(async () => expect(await work.turns()).toMatchObject([{ turn: 1, added: 1 }]));
  await work.call('rewind');
  expect(work.state()).toEqual(start);
});

test('a turn that a power cut has ended gets its checkpoint', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.begin('echo a > a; cat');
  await eventually(async () =>
    expect([(await work.call('checkpoints')).working?.turn, work.has('a')]).toEqual([1, true]),
  );
  await box.cutPower();
  expect(await work.call('checkpoints')).toMatchObject({ working: null, checkpoints: [{}, { turn: 1, added: 1 }] });
});

test('for a program with no turns, each checkpoint that the user takes is one', async ({ box }) => {
  await box.idle('work');
  const work = new TurnTaker(box, 'work');
  work.write('a', 'good\n');
  expect(await box.json('checkpoint', 'work')).toMatchObject({ turn: 1, isNew: true });
  work.write('a', 'bad\n');
  await box.run('rewind', 'work');
  expect(work.read('a')).toBe('good\n');
});

test('an unchanged worktree adds nothing', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn(`echo a > a; ${COMMIT} one; echo b > b; mkdir notes; echo n > notes/n`);
  const stored = storedFiles(box);
  work.write('b', 'b\n');
  work.write('node_modules/cache', 'c\n');
  expect(await work.call('checkpoint')).toMatchObject({ turn: 1, isNew: false });
  expect(storedFiles(box)).toEqual(stored);
});

test('a checkpoint leaves no trace in the repository, and needs no lock', async ({ box }) => {
  await box.idle('work');
  box.write(box.in('work', 'a'), 'a\n');
  box.write('.git/worktrees/work/index.lock', '');
  const traces = () => [box.git('count-objects', '-v'), box.git('for-each-ref'), box.read('.git/worktrees/work/index')];
  const before = traces();
  expect(await box.json('checkpoint', 'work')).toMatchObject({ isNew: true, added: 1 });
  expect(traces()).toEqual(before);
});

test('what is too large to save is named', async ({ box }) => {
  await box.idle('work');
  box.write(box.in('work', 'data.bin'), '');
  truncateSync(box.in('work', 'data.bin'), 60 * 1024 * 1024);
  for (let count = 0; count < 2001; count++) box.write(box.in('work', `notes/${count}`), '');
  const { stderr } = await box.attempt(['checkpoint', 'work']);
  expect(stderr).toMatch(/data\.bin is over 50 MB[\s\S]*notes\/ is a folder of over 2000 files/);
});

test('a session without a worktree has none', async ({ box }) => {
  await box.idle('plain', '--no-worktree');
  expectRefusal(await box.attempt(['checkpoint', 'plain']), 'no worktree to keep checkpoints of', 'spinney new');
});

test('they stay while their worktree is in the trash', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const first = await work.turn(`echo 1 > a; ${COMMIT} one; echo 1 > b`);
  await work.turn('git reset -q --hard main; rm b');
  await work.call('discard', { confirmed: true });
  box.git('gc', '--quiet', '--prune=now');
  await box.run('undo');
  await work.call('rewind', { turn: 1 });
  expect(work.state()).toEqual(first);
});

test('they go when it leaves the trash', async ({ box }) => {
  await box.ran('work', 'echo a > a');
  await box.run('discard', 'work', '--yes');
  expect(storedFiles(box)).not.toEqual({});
  box.settings({ trashDays: 1e-9 });
  await box.run('server', 'stop');
  await box.run('history');
  await eventually(() => expect(box.has(STORE)).toBe(false));
});

test('over the size limit, the oldest go and the rest still restore', async ({ box }) => {
  box.settings({ checkpointMegabytes: 1 });
  await box.idle('work');
  const work = new TurnTaker(box, 'work');
  const states = new Map();
  for (let count = 0; count < 8; count++) {
    work.write('data.bin', randomBytes(200_000));
    work.git('commit', '--quiet', '--allow-empty', '-m', `${count}`);
    states.set((await work.call('checkpoint')).id, work.state());
  }
  // The limit is on disk space. The files' sizes may be under it while more are still to go.
  const total = () => bytesUnder([join(box.repo, STORE)]);
  await eventually(async () => expect(await total()).toBeLessThanOrEqual(1024 * 1024));
  const kept = (await work.checkpoints()).slice(1).map(({ id }) => id);
  expect(kept).toEqual([...states.keys()].slice(-kept.length));
  await work.call('rewind', { checkpoint: kept[0] });
  expect(work.state()).toEqual(states.get(kept[0]));
});

test('small turns are not deleted for the sake of what has to stay', async ({ box }) => {
  box.settings({ checkpointMegabytes: 1 });
  const work = await TurnTaker.start(box);
  for (const text of [1, 2, 3]) await work.turn(`echo ${text} > a`);
  work.write('data.bin', randomBytes(2_000_000));
  await work.call('checkpoint');
  // The next server's first look at the limit is over once it has left for lack of work.
  await box.run('server', 'stop');
  await box.run('ls');
  await eventually(async () => expect((await box.servers()).project).toBeUndefined());
  expect(await work.turns()).toHaveLength(3);
});

describe('diff', () => {
  test('--turn shows what that turn did, committed or not', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo one > a; echo b > b');
    work.write('user', 'u\n');
    await work.turn(`${COMMIT} all; echo two >> a; mv src/lib.txt lib.txt; mkdir notes; echo n > notes/n`);
    await work.turn('echo c > c');
    const diff = await box.json('diff', 'work', '--turn', '2');
    expect(diff.files).toMatchObject([
      { path: 'a', patch: '@@ -1 +1,2 @@\n one\n+two\n' },
      { path: 'lib.txt', oldPath: 'src/lib.txt' },
    ]);
  });

  test('--turn last follows a turn that is under way', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo a > a');
    await work.begin('echo b > b; cat');
    await eventually(async () =>
      expect(await work.call('diff', { turn: 'last' })).toMatchObject({ turn: { number: 2 }, files: [{ path: 'b' }] }),
    );
  });

  test('--turn in a pipe is a patch that applies', async ({ box }) => {
    const work = await TurnTaker.start(box);
    const { files } = await work.turn("echo new >> app.txt; printf '\\0' > bin; rm src/lib.txt; echo x > src/x");
    box.write(`${box.folder}/patch`, await box.run('diff', 'work', '--turn', 'last'));
    box.git('apply', `${box.folder}/patch`);
    expect(Object.keys(stateOf(box).files).sort()).toEqual(
      Object.keys(files)
        .filter((path) => path !== 'src/')
        .sort(),
    );
  });

  test('--turn sees files through the conversions that git would apply', async ({ box }) => {
    box.write('.gitattributes', '*.txt text eol=crlf\n');
    box.commit('Use CRLF');
    const work = await TurnTaker.start(box);
    await work.turn("printf 'eleven\\r\\n' >> app.txt");
    expect(await work.call('diff', { turn: 1 })).toMatchObject({ added: 1, removed: 0 });
  });

  test("--turn never shows setup's copy of a secret, even if the turn committed it", async ({ box }) => {
    box.write('.env', 'SECRET=1\n');
    const work = await TurnTaker.start(box);
    await work.turn(`echo a > a; git add -f .env; ${COMMIT} all`);
    expect(changedIn(await work.call('diff', { turn: 1 }))).toEqual(['a']);
  });

  test('--since-review shows all the work until comments have been sent', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo a > a');
    expect(changedIn(await box.json('diff', 'work', '--since-review'))).toEqual(['a']);
  });

  test('--since-review then shows just what the agent did about them', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo a > a; echo b > b');
    await work.call('sendReview', { text: `echo fixed > b; ${COMMIT} all` });
    await eventually(async () => expect(await work.turns()).toHaveLength(2));
    expect((await box.json('diff', 'work', '--since-review')).files).toMatchObject([
      { path: 'b', added: 1, removed: 1 },
    ]);
  });

  test('--since-review leaves out what a sync has brought from the target', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('sed -i s/one/ONE/ app.txt');
    await work.call('sendReview', { text: 'sed -i s/ONE/First/ app.txt' });
    await eventually(async () => expect(await work.turns()).toHaveLength(2));
    box.write('app.txt', box.read('app.txt').replace('ten', 'TEN'));
    box.write('theirs', 't\n');
    box.commit('Move on');
    await work.call('sync');
    expect((await work.call('diff', { sinceReview: true })).files).toMatchObject([
      { path: 'app.txt', added: 1, removed: 1 },
    ]);
  });
});

describe('restore', () => {
  const WORK = `echo a > a; ${COMMIT} one; echo s > s; git add s; echo e >> s; rm src/lib.txt; echo u > src/u; mkdir notes; echo n > notes/n`;
  const DELETIONS = {
    'git clean': (box) => box.git('clean', '-ffdxq'),
    'rm -rf': (box) => rmSync(box.in('work'), { recursive: true }),
    'rm -rf, after which git has forgotten it and collected its commits': (box) => {
      rmSync(box.in('work'), { recursive: true });
      box.git('worktree', 'unlock', box.in('work'));
      box.git('worktree', 'prune');
      box.git('branch', '-D', 'worktree-work');
      box.git('gc', '--quiet', '--prune=now');
    },
  };

  test.for(Object.entries(DELETIONS))('rebuilds a worktree after %s', async ([, remove], { box }) => {
    const work = await TurnTaker.start(box);
    const state = await work.turn(WORK);
    remove(box);
    await box.run('restore', 'work');
    expect(work.state()).toEqual(state);
    await box.run('resume', 'work');
  });

  test('keeps the commits and the files that are newer than the checkpoint', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('echo old > a; echo old > b; echo old > c');
    work.write('a', 'committed\n');
    work.git('add', 'a');
    work.git('commit', '--quiet', '-m', 'Later');
    rmSync(work.path(), { recursive: true });
    mkdirSync(work.path());
    work.write('b', 'written since\n');
    await work.call('rebuild');
    expect(['a', 'b', 'c'].map((file) => work.read(file))).toEqual(['committed\n', 'written since\n', 'old\n']);
  });

  test('keeps the rest of an edit of which a part was committed later', async ({ box }) => {
    const work = await TurnTaker.start(box);
    await work.turn('sed -i -e s/one/ONE/ -e s/ten/TEN/ app.txt');
    const edited = work.read('app.txt');
    work.write('app.txt', edited.replace('TEN', 'ten'));
    work.git('commit', '--quiet', '--all', '-m', 'Part');
    rmSync(work.path(), { recursive: true });
    await work.call('rebuild');
    expect(work.read('app.txt')).toBe(edited);
  });

  test('passes over a checkpoint that was taken halfway through the deletion', async ({ box }) => {
    const work = await TurnTaker.start(box);
    const state = await work.turn(WORK);
    for (const file of ['src', 'app.txt']) rmSync(work.path(file), { recursive: true });
    await work.call('stop');
    expect(await work.checkpoints()).toHaveLength(3);
    rmSync(work.path(), { recursive: true });
    await work.call('rebuild');
    expect(work.state()).toEqual(state);
  });

  test('is what a broken session advises', async ({ box }) => {
    await box.ran('work', 'echo a > a');
    rmSync(box.in('work'), { recursive: true });
    expectRefusal(await box.attempt(['diff', 'work']), 'its folder is gone', 'spinney restore work');
  });

  test('refuses a worktree that has only been moved', async ({ box }) => {
    await box.ran('work', 'echo a > a');
    box.git('worktree', 'move', box.in('work'), `${box.folder}/moved`);
    expectRefusal(await box.attempt(['restore', 'work']), 'its folder is now', 'git worktree repair');
  });

  test('refuses a worktree that is still there', async ({ box }) => {
    await box.idle('work');
    expectRefusal(await box.attempt(['restore', 'work']), 'still there', 'spinney checkpoints work');
  });
});
