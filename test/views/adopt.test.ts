import { expect, test } from 'vitest';
import { ENTER, viewDesk } from '../support/views.ts';

const FOUND = [
  { path: '/work/login', branch: 'fix/login' },
  { path: '/work/spike', branch: null },
];

test('the sidebar counts the worktrees to adopt while it has a line to spare', () => {
  const [roomy, full] = [viewDesk(1), viewDesk(40)];
  for (const desk of [roomy, full]) desk.ui.update({ adoptable: 2 });
  expect([roomy, full].map(({ text }) => text.includes('Ctrl+b G adopt 2 worktrees'))).toEqual([true, false]);
});

test('G adopts the worktree that is picked', async () => {
  const desk = viewDesk(0);
  desk.methods.adoptable = () => ({ worktrees: FOUND });
  desk.press('G');
  await desk.settle();
  desk.type('spike', ENTER);
  await desk.settle();
  expect(desk.params.adopt).toMatchObject({ path: '/work/spike' });
});
