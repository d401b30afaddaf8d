import { expect } from 'vitest';
import { expectRefusal, test } from '../support/scenario.ts';

const AGENTS = {
  wrong: 'echo 41 > answer.txt',
  wordy: 'echo 42 > answer.txt; seq 5 > workings.txt',
  terse: 'echo 42 > answer.txt; echo "Did: $1"',
  lazy: 'echo "It cannot be done."',
};

test('a race is checked and ranked, and one key lands the winner and discards the rest, undoably', async ({
  box,
  open,
}) => {
  for (const [name, script] of Object.entries(AGENTS)) box.script(name, script);
  box.settings({ agents: Object.fromEntries(Object.keys(AGENTS).map((name) => [name, { promptArgs: ['{prompt}'] }])) });
  const checkCommand = 'echo x > litter.txt; echo "found $(cat answer.txt)"; grep -q 42 answer.txt';
  box.write('.spinney/project.json', JSON.stringify({ checkCommand }));
  const args = ['--prompt', 'Answer', ...Object.keys(AGENTS).flatMap((name) => ['--agent', name])];
  expectRefusal(await box.attempt(['race', ...args]), 'checkCommand', 'spinney trust');
  await box.run('trust');
  expect(await box.json('race', ...args)).toMatchObject({
    best: 'answer-3',
    contenders: [
      { name: 'answer-3', agent: 'terse', check: { state: 'passed' }, files: ['answer.txt'], added: 1 },
      { name: 'answer-2', agent: 'wordy', check: { state: 'passed' }, added: 6 },
      { name: 'answer-1', agent: 'wrong', check: { state: 'failed', output: ['found 41'] } },
      { name: 'answer-4', kept: false, check: null, stdout: 'It cannot be done.\n' },
    ],
  });
  expect(box.gitIn('answer-3', 'status', '--porcelain')).toBe('?? answer.txt');

  await box.run('server', 'stop');
  const screen = await open({ columns: 180 });
  screen.press('R');
  await screen.sees(/answer-3 +terse +✓ check passed +1 file \+1 −0/, /\+ 42 .*\+ 42 .*\+ 41/, 'workings.txt');
  screen.type('o');
  await screen.sees('found 41', 'Did: Answer');

  // A winner that does not land costs the others nothing.
  screen.type('jjm');
  await screen.sees('Pick answer-1 as the winner?', 'Its check failed.');
  screen.type('n');
  await screen.sees('found 41');
  screen.type('m');
  await screen.sees('Pick answer-1');
  screen.type('y');
  await screen.sees('The others are kept.');
  expect(box.branches()).toHaveLength(4);

  screen.press('R');
  await screen.sees('pick the winner');
  screen.type('my');
  await screen.sees('Merged answer-3 and discarded 2.');
  expect([box.read('answer.txt'), box.branches()]).toEqual(['42\n', ['main']]);
  await box.run('undo');
  expect(box.read(box.in('answer-2', 'workings.txt'))).toBe('1\n2\n3\n4\n5\n');
});
