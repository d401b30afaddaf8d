import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';
import { TurnTaker } from '../support/turn-taker.ts';

test('the command lists dropped turns, and the one that is under way', async ({ box }) => {
  const work = await TurnTaker.start(box);
  await work.turn('seq 3 > a');
  await work.turn('rm app.txt');
  await work.call('rewind');
  await work.begin('cat');
  await box.until('working', 'work');
  const rows = (await box.run('checkpoints', 'work')).trimEnd().split('\n');
  expect(rows.map((row) => row.split(/ {2,}/)).map(([turn, , , ...rest]) => [turn, ...rest])).toEqual([
    ['TURN', 'CHANGES', 'PROMPT'],
    ['0', '(the start)'],
    ['1', '1 file +3', 'seq 3 > a'],
    ['2 dropped', '1 file −10', 'rm app.txt'],
    ['3', 'under way', 'cat'],
  ]);
});

test('a turn that ends while the timeline is open is rewound there, and undone by key', async ({ box, open }) => {
  const work = await TurnTaker.start(box);
  const ui = await open();
  ui.press('T');
  await ui.sees('(the start)');
  await work.turn('rm app.txt');
  await ui.sees(/▌● 1 rm app.txt/, '- seven');
  ui.type('R');
  await ui.sees('Rewind work to just before turn 1?');
  ui.type('y');
  await ui.sees('takes that back');
  expect(work.has('app.txt')).toBe(true);
  ui.press('u');
  await ui.sees('rewound to the start');
  ui.type(KEY.enter);
  await ui.sees('Undid the rewind of work');
  expect(work.has('app.txt')).toBe(false);
});

test('an ignored folder in the place of a tracked file comes back with the undo of a rewind', async ({ box }) => {
  const work = await TurnTaker.start(box);
  const state = await work.turn('echo app.txt/ >> .gitignore; rm app.txt; mkdir app.txt; echo work > app.txt/notes');
  await work.call('rewind');
  await box.run('undo');
  expect(work.state()).toEqual(state);
});

test('a deleted worktree is restored by the key that its tile offers', async ({ box, open }) => {
  const work = await TurnTaker.start(box);
  await work.turn('echo kept > a');
  rmSync(work.path(), { recursive: true });
  const ui = await open();
  await ui.sees('r restore');
  ui.press('r');
  await eventually(() => expect(work.read('a')).toBe('kept\n'));
});
