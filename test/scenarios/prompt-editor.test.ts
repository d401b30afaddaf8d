import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

test('a long prompt is edited, outlasts Esc, and reaches a session without a worktree', async ({ box, open }) => {
  const lines = Array.from({ length: 30 }, (_, index) => `step ${index + 1}\t日本`);
  const ui = await open({ columns: 80, rows: 24 });
  ui.press('n');
  await ui.sees(/Agent +shell/);
  ui.paste(lines.join('\r\n'));
  ui.type(KEY.up, '!');
  await ui.sees(/step 19 .*↑/, 'step 29    日本!', 'step 30');
  await eventually(() => expect(ui.cursor).toEqual({ x: ui.find('!').x + 1, y: ui.find('!').y }));

  ui.type(KEY.esc);
  await ui.sees('brings the prompt back');
  ui.press('n');
  await ui.sees('step 29    日本!');
  ui.type('\x1a', KEY.tab, KEY.tab, 'here', KEY.tab.repeat(4), KEY.right);
  await ui.sees('none: main checkout');
  ui.type(KEY.enter);
  await ui.sees('1 here · shell');
  ui.type('printf %s "$SPINNEY_PROMPT" > got', KEY.enter);
  await eventually(() => expect(box.read('got')).toBe(lines.join('\n')));
});
