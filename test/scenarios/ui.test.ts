import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { expectNoWorktrees, isRunning, stateOf, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

test('the main job: ten sessions from the keyboard, side by side, then merged', async ({ box, open }) => {
  const ui = await open({ columns: 240, rows: 60 });
  await ui.sees('No sessions yet', 'Ctrl+b n');
  const before = stateOf(box);

  // All typed ahead: what follows Enter is held until that session's pane exists.
  for (let n = 1; n <= 10; n++) {
    ui.press('n');
    ui.type(`Task ${n}`, KEY.enter, `echo ${n} > file-${n}.txt; echo "pane $((${n} * 111))"`, KEY.enter);
  }
  for (let n = 1; n <= 10; n++) await ui.sees(` ${n} task-${n} · shell`, `pane ${n * 111}`);
  await eventually(() => expect(ui.row('task-10')).toBe('10 ● task-10 running Task 10 ⌥ worktree-task-10 ± +1 ⊠'));
  expect(ui.text).not.toContain('page');
  expect(stateOf(box)).toEqual(before);

  for (let n = 10; n >= 1; n--) {
    ui.press('m');
    await ui.sees(`Merge task-${n} into main?`, '1 untracked file');
    ui.type('y');
    await ui.sees(`Merged task-${n} into main`);
  }
  await ui.sees('No sessions yet');
  for (let n = 1; n <= 10; n++) expect(box.read(`file-${n}.txt`)).toBe(`${n}\n`);
  expectNoWorktrees(box);
});

test('the sidebar follows edits, commits, the target, the branch and the lock', async ({ box, open }) => {
  await box.idle('watched');
  const ui = await open();
  const rowBecomes = (text: string) => eventually(() => expect(ui.row('watched')).toBe(`1 ${text}`));
  await rowBecomes('● watched running ⌥ worktree-watched ⊠');

  box.write(box.in('watched', 'app.txt'), box.read('app.txt').replace('one\ntwo', 'ONE'));
  await rowBecomes('● watched running ⌥ worktree-watched ± +1 −2 ⊠');
  box.commit('Shout', box.in('watched'));
  await rowBecomes('● watched running ⌥ worktree-watched ↑1 +1 −2 ⊠');
  box.commit('Meanwhile');
  await rowBecomes('● watched running ⌥ worktree-watched ↑1 ↓1 +1 −2 ⊠');
  box.write(box.in('watched', 'a/b/c/deep.txt'), '1\n');
  await rowBecomes('● watched running ⌥ worktree-watched ± ↑1 ↓1 +2 −2 ⊠');
  box.write(box.in('watched', 'a/b/c/deep.txt'), '1\n2\n3\n');
  await rowBecomes('● watched running ⌥ worktree-watched ± ↑1 ↓1 +4 −2 ⊠');
  box.gitIn('watched', 'switch', '--quiet', '--create', 'side');
  await rowBecomes('● watched running ⌥ side ± ↑1 ↓1 +4 −2 ⊠');
  await box.run('stop', 'watched');
  await rowBecomes('■ watched stopped ⌥ side ± ↑1 ↓1 +4 −2');
  rmSync(box.in('watched'), { recursive: true });
  await rowBecomes('? watched broken ⌥ worktree-watched unreadable');

  box.git('switch', '--quiet', '--create', 'elsewhere');
  await ui.sees('shop · elsewhere');
});

test("watching never makes an agent's own git command fail", async ({ box, open }) => {
  const ui = await open();
  const churn = 'for n in $(seq 1 200); do echo $n >> app.txt; git add app.txt || exit 5; done; git commit -qm done';
  await box.run('new', 'churn', '--', 'sh', '-c', churn);
  while ((await box.session('churn')).state === 'running');
  await ui.sees('exited 0', 'Work kept: 1 commit.');
});

test('a conflict changes nothing and names the files', async ({ box, open }) => {
  await box.ran('late', 'echo theirs > app.txt');
  box.write('app.txt', 'ours\n');
  box.commit('Ours');
  const before = [stateOf(box), stateOf(box, box.in('late'))];
  const ui = await open({ columns: 80, rows: 24 });

  // An ended pane takes the letters that it offers without the prefix.
  await ui.sees('Work kept: uncommitted changes.', 'm merge  x discard');
  ui.type('my');
  await ui.sees('late conflicts with main in 1 file', '  app.txt');
  ui.type(KEY.enter);
  await ui.loses('  app.txt');
  expect([stateOf(box), stateOf(box, box.in('late'))]).toEqual(before);
});

test('x shows what would go; n keeps it, y discards it, and u brings it back', async ({ box, open }) => {
  await box.ran(
    'draft',
    'git commit -q --allow-empty -m "Half done"; echo x >> app.txt; echo n > new.txt; echo s > .env',
  );
  const ui = await open();

  ui.press('x');
  await ui.sees(
    'Discard draft?',
    '1 unmerged commit',
    'Half done',
    '1 edited file',
    'new.txt',
    '1 ignored file',
    '.env',
  );
  ui.paste('y');
  ui.type(KEY.enter, 'n');
  await ui.loses('Discard draft?');
  expect(await box.sessions()).toHaveLength(1);

  ui.press('xy');
  await ui.sees('Discarded draft. Ctrl+b u brings it back.', 'No sessions yet');
  expectNoWorktrees(box);

  ui.press('u');
  await ui.sees('› draft  discarded');
  ui.type(KEY.enter);
  await ui.sees('■ stopped', 'Work kept: 1 commit, uncommitted changes.');
});

test('f forks, q stops and keeps, r starts again, t and c open shells', async ({ box, open }) => {
  const ui = await open({ args: ['-w', 'trunk'], columns: 240, rows: 60 });
  ui.type('echo shared > work.txt', KEY.enter);
  await ui.sees('± +1');

  ui.press('f');
  await ui.sees('┏ 2 trunk-2');
  ui.type('cat work.txt | tr a-z A-Z', KEY.enter);
  await ui.sees('SHARED');

  ui.press('q');
  await ui.sees('Stop trunk-2?');
  ui.type('y');
  await eventually(() => expect(ui.row('trunk-2')).toBe('2 ■ trunk-2 stopped ⌥ worktree-trunk-2 ± +1'));
  ui.type('r');
  await eventually(() => expect(ui.row('trunk-2')).toBe('2 ● trunk-2 running ⌥ worktree-trunk-2 ± +1 ⊠'));

  ui.press('t');
  await ui.sees('┏ trunk-2-shell');
  expect((await box.session('trunk-2-shell')).path).toBe(box.in('trunk-2'));
  ui.press('c');
  await ui.sees('┏ 3 shell · shell · main checkout');
  await eventually(() => expect(ui.row('shell')).toBe('3 ● shell running ⌂ main'));
  box.write('mine.txt', 'mine\n');
  await eventually(() => expect(ui.row('shell')).toBe('3 ● shell running ⌂ main ± +1'));
  ui.type('exit', KEY.enter);
  await ui.loses('main checkout');
});

test('-w reopens a kept worktree, and refuses to drop a prompt meant for a new one', async ({
  box,
  open,
  terminal,
}) => {
  await box.idle('other');
  await box.idle('kept');
  await box.run('stop', 'kept');
  const ui = await open({ args: ['-w', 'kept'] });
  await ui.sees('┏ 2 kept · cat');
  expect(await box.session('kept')).toMatchObject({ state: 'running' });

  const second = terminal([process.execPath, SPINNEY, '-w', 'kept', '--prompt', 'More']);
  await second.sees('kept exists already');
  expect(await second.exited).toMatchObject({ exitCode: 1 });
});

test('the form keeps its prompt through an error, and lets the agent be chosen', async ({ box, open }) => {
  box.script('claude', 'exec cat');
  box.script('codex', 'for last; do :; done; printf %s "$last" > prompt.txt; exec cat');
  const ui = await open({ columns: 80, rows: 24 });
  ui.press('n');
  await ui.sees('‹ claude ›');
  ui.paste('First line\rsecond 日本');
  ui.type('x\x7f!');
  await ui.sees('second 日本!');
  await eventually(() => expect(ui.cursor).toEqual({ x: ui.find('second').x + 12, y: ui.find('second').y }));

  ui.type(KEY.tab, KEY.right, KEY.tab, 'bad name', KEY.enter);
  await ui.sees('"bad name" cannot name a session', 'First line', '‹ codex ›');
  ui.type('\x15', 'good', KEY.enter);
  await ui.sees('┏ 1 good · codex');
  await eventually(() => expect(box.read(box.in('good', 'prompt.txt'))).toBe('First line\nsecond 日本!'));
});

test('focus moves by direction, number and sidebar, and keys go only to the focused pane', async ({ box, open }) => {
  for (const name of ['aa', 'bb', 'cc', 'dd']) await box.idle(name);
  const ui = await open();
  const moves = [
    [KEY.right, 'bb'],
    ['j', 'dd'],
    ['h', 'cc'],
    [KEY.up, 'aa'],
    ['4', 'dd'],
    ['o', 'aa'],
    [';', 'dd'],
    ['sk', 'cc'],
  ];
  for (const [key, name] of moves) {
    ui.press(key);
    await ui.sees(new RegExp(`┏ \\d ${name}`));
  }
  ui.type(KEY.enter, 'only here');
  await ui.sees('only here');
  const captures = await Promise.all(['aa', 'bb', 'cc', 'dd'].map((name) => box.run('capture', name)));
  expect(captures).toEqual(['', '', 'only here\n', '']);
});

test('tiles that would be too small go on further pages', async ({ box, open }) => {
  for (const name of ['aa', 'bb', 'cc'])
    await box.run('new', name, '--', 'sh', '-c', 'echo "I am $SPINNEY_SESSION"; cat');
  const ui = await open({ columns: 120, rows: 35 });
  ui.press(' ');
  await ui.sees('I am aa', 'I am bb', 'page 1/2');
  expect(ui.text).not.toContain('I am cc');
  ui.press('3');
  await ui.sees('I am cc', 'page 2/2');
  expect(ui.text).not.toContain('I am aa');
});

test('detaching stops nothing, and attaching brings it all back as it was', async ({ box, open }) => {
  await box.idle('first');
  const { pid } = await box.json('new', 'second');
  const ui = await open();
  ui.press('2');
  ui.press('z');
  ui.type('printf "\\033[31mred\\033[m\\n"', KEY.enter);
  await ui.sees('zoomed', /┃red *\n.*┃\$/, /⌥ ⊠[\s\S]*⌥ worktree-second ⊠/);
  const [screen, cursor] = [ui.text, ui.cursor];

  ui.press('d');
  expect(await ui.exited).toMatchObject({ exitCode: 0 });
  await ui.sees('Detached from 2 running sessions');
  expect(isRunning(pid)).toBe(true);

  const again = await open();
  await eventually(() => expect([again.text, again.cursor]).toEqual([screen, cursor]));
});

test('a folder that holds only ignored files is still watched', async ({ box, open }) => {
  await box.idle('watched');
  box.write(box.in('watched', 'out/.env'), 'ignored\n');
  const ui = await open();
  for (const lines of [1, 2, 3]) {
    box.write(box.in('watched', 'out/real.txt'), 'line\n'.repeat(lines));
    await ui.sees(`± +${lines}`);
  }
});

test('a folder is watched from when it is no longer ignored', async ({ box, open }) => {
  box.write('.gitignore', 'drafts\n');
  box.commit('Ignore drafts');
  await box.idle('watched');
  box.write(box.in('watched', 'drafts/one.txt'), '1\n');
  const ui = await open();
  box.write(box.in('watched', '.gitignore'), '');
  await eventually(() => expect(ui.row('watched')).toContain('± +1 −1'));
  box.write(box.in('watched', 'drafts/one.txt'), '1\n2\n');
  await eventually(() => expect(ui.row('watched')).toContain('± +2 −1'));
});

test('a pane gets its size back when a smaller client leaves', async ({ box, open }) => {
  await box.run('new', 'sized', '--', 'sh', '-c', 'while :; do printf "\\r[$(stty size)]  "; sleep 0.1; done');
  const large = await open({ columns: 200, rows: 50 });
  await large.sees('[48 155]');
  const small = await open({ columns: 80, rows: 24 });
  await large.sees('[22 49]');
  small.press('d');
  await large.sees('[48 155]');
});

test('dialogs keep their keys and their errors in the smallest terminal', async ({ box, open }) => {
  await box.ran('draft', 'git commit -q --allow-empty -m x; echo x >> app.txt; echo n > new.txt; echo s > .env');
  const ui = await open({ columns: 80, rows: 24 });
  ui.press('x');
  await ui.sees('new.txt');
  ui.resize(40, 10);
  await ui.loses('new.txt');
  await ui.sees('1 unmerged commit, 1 edited file', 'y discard  n cancel');
  ui.press('n');
  ui.type(KEY.tab, KEY.tab, 'a b', KEY.enter);
  await ui.sees('"a b" cannot name a session', 'Enter start');
});

test('a new prefix applies without a restart', async ({ box, open }) => {
  const ui = await open();
  await ui.sees('Ctrl+b then');
  box.settings({ prefix: 'Ctrl+a' });
  await ui.sees('Ctrl+a then');
  ui.type('\x01?');
  await ui.sees('Ctrl+a, then a key');
});

test('the UI works with CI set, and NO_COLOR leaves its own text plain', async ({ box, open }) => {
  await box.idle('pane');
  const inCi = await open({ env: { CI: 'true' } });
  await inCi.sees('running');
  expect(inCi.find('running').cell.getFgColor()).toBe(2);

  const plain = await open({ env: { NO_COLOR: '1' } });
  await plain.sees('running', '⊠');
  expect(plain.raw).not.toMatch(/\x1b\[(\d+;)*(3[0-8]|9[0-7])(;\d+)*m/);
});
