import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withSize } from '../../src/tui/app/state.ts';
import { Desk } from '../support/desk.ts';

const between = (min: number, max: number) => fc.integer({ min, max });
const size = fc.record({ columns: fc.oneof(between(40, 90), between(40, 260)), rows: between(10, 40) });
const step = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom(...'z {}HJKLE-+bs/ohjkl*#5').map((key) => (desk) => desk.press(key)) },
  fc.tuple(fc.nat(90), fc.nat(30)).map(
    ([x, y]) =>
      (desk) =>
        desk.click(x, y),
  ),
  fc.constant((desk) => desk.lose(desk.state.focus)),
  size.map((next) => (desk) => desk.ui.update(withSize(next))),
);

test('after any arranging, the focused session has its title on the screen, above a whole status bar', () => {
  const steps = fc.array(step, { maxLength: 25, size: 'max' });
  const property = fc.property(fc.constantFrom(0, 1, 3, 10, 100), size, steps, (count, start, steps) => {
    const desk = new Desk(count, start);
    for (const each of steps) each(desk);
    desk.ui.update({ message: null, isFiltering: false });
    expect(desk.state.dialog?.kind).not.toBe('error');
    desk.ui.update({ dialog: null });
    expect(desk.text).toMatch(desk.state.focus ? new RegExp(`┏ \\d+ (\\* )?${desk.state.focus} `) : 'No sessions yet.');
    expect(desk.lines.at(-1)).toMatch(/^ (Ctrl\+b then|Esc leaves) .*\? help/);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test.for([...'ni,:wxq?AM'])('on the smallest screen, what %s opens shows its way out', (key) => {
  const desk = new Desk(100, { columns: 40, rows: 10 });
  desk.press(key);
  expect(desk.text).toMatch(/(Esc|n) (cancel|close)/);
});
