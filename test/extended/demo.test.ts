import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { CHECKOUT } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

test('the demo runs ten labelled stand-ins that can be answered in the inbox and merged, and leaves nothing behind', async ({
  box,
  terminal,
}) => {
  const demo = terminal([process.execPath, join(CHECKOUT, 'examples/demo/demo.js')], { columns: 240, rows: 60 });
  await demo.sees('8 upgrade-database · stand-in', /website · main/, '10 ◆ translate-french');
  await demo.sees(
    'Scripted stand-in',
    'Commit Go back to the page',
    '+ timeout = 900',
    'Work kept: uncommitted changes.',
    'exited 1',
    '1 ○ fix-login-redirect',
  );

  demo.press('I');
  await demo.sees('9 need you', 'Which currency should prices be in?', 'May I commit the new test?');
  // The rows may still change places as each project reports.
  let clickedRow: number;
  await eventually(() => {
    const { x, y } = demo.find('! change-currency');
    if (y !== clickedRow) demo.type(`\x1b[<0;${x + 3};${y + 1}M`, `\x1b[<0;${x + 3};${y + 1}m`);
    clickedRow = y;
    expect(demo.text).toContain('1 › Euros');
  });
  demo.type('1');
  await demo.sees('Prices are now in EUR.');
  demo.press('1');
  await demo.sees('┏ 1 fix-login-redirect');

  demo.press('my');
  await demo.sees('Merged fix-login-redirect into main');
  demo.press('d');
  await demo.sees('Attach again?');
  demo.type('n', KEY.enter);

  expect(await demo.exited).toMatchObject({ exitCode: 0 });
  expect(readdirSync(box.folder).filter((name) => name.startsWith('spinney-demo'))).toEqual([]);
  expect(readdirSync(box.home)).toEqual(['.gitconfig']);
});
