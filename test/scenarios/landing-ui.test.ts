import { expect } from 'vitest';
import { addOrigin, change, letGo, subjects, WAIT, wasTold } from '../support/landing.ts';
import { test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

test('marked sessions land through the queue, which goes on after a detach', async ({ box, open }) => {
  for (const name of ['good', 'bad', 'fine']) {
    await box.idle(name);
    box.write(box.in(name, `${name}.txt`), 'x\n');
  }
  box.write('.spinney/project.json', JSON.stringify({ checkCommand: `echo testing now; ${WAIT}; ! ls bad.txt` }));
  const ui = await open({ columns: 80, rows: 24 });
  for (const key of '1*2*3*m') ui.press(key);
  await ui.sees('Merge 3 sessions into main?', 'c check');
  ui.type('y');
  await ui.sees('Trust .spinney/project.json?');
  ui.type('y');
  await ui.sees('Merge queue  0 of 3 done', /good +checking/, /bad +checking/, /^ testing now/m, 'checking 3/3');
  ui.press('d');
  await ui.exited;
  letGo(box);
  expect((await box.attempt(['queue', '--wait'])).code).toBe(4);

  const again = await open({ columns: 80, rows: 24 });
  await again.sees('1 set aside');
  again.press('M');
  await again.sees('2 merged, 1 set aside', /▌ ✗ bad +check failed/, /^ bad.txt/m);
  again.type('F');
  await again.sees('agent asked');
  await wasTold(box, 'bad', 'could not be merged', 'testing now');
  again.type('m');
  await again.sees('Merge bad into main?', 'still running');
  again.type('n');
  await again.sees('2 merged, 1 set aside');
});

test('the dialog sets the strategy, the message and keep, and u takes the merge back', async ({ box, open }) => {
  await box.idle('fix', '--prompt', 'Fix the menu');
  change(box, 'fix', 'one', 'ONE');
  const ui = await open();
  ui.press('m');
  await ui.sees('1 edited file', /strategy +merge/);
  ui.type('ske', ' properly');
  await ui.sees('Fix the menu properly');
  ui.press('m');
  await ui.sees(/edit message +Fix the menu properly/, /strategy +merge/);
  ui.type('sky');
  await ui.sees('Merged fix into main', 'you asked to keep it');
  expect(subjects(box)).toEqual(['Fix the menu properly', 'First']);

  box.commit('Later');
  ui.press('u');
  await ui.sees('merged into main');
  ui.type(KEY.enter, 'y');
  await ui.sees('Revert fix instead?', 'moved on by 1 commit');
  ui.type('y');
  await ui.sees('Reverted fix in main');
  expect(box.read('app.txt')).toMatch(/^one\n/);
});

test('one key syncs a session that conflicts and asks its agent, and another pushes', async ({ box, open }) => {
  const origin = addOrigin(box);
  await box.idle('late');
  change(box, 'late', 'five', 'theirs');
  change(box, null, 'five', 'ours');
  box.commit('Ours');
  const ui = await open();
  ui.press('my');
  await ui.sees('Conflict', 'app.txt', 'Ctrl+b F ask its agent');
  ui.press('F');
  await ui.sees('Asked the agent of late');
  await wasTold(box, 'late', '- app.txt');
  expect(box.gitIn('late', 'status', '--porcelain')).toBe('UU app.txt');

  await ui.sees('±');
  box.gitIn('late', 'commit', '--quiet', '--all', '-m', 'Resolve');
  await ui.loses('±');
  box.git('push', '--quiet');
  ui.press('Py');
  await ui.sees('Pushed worktree-late to origin');
  expect(box.git('-C', origin, 'log', '-1', '--format=%s', 'worktree-late')).toBe('Resolve');
});
