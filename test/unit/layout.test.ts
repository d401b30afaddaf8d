import fc from 'fast-check';
import { expect, test } from 'vitest';
import { layOut, planSidebar } from '../../src/tui/layout.ts';

const lay = (columns: number, rows: number, count: number, focusIndex = 0, zoomed = false) =>
  layOut({ size: { columns, rows }, count, focusIndex, zoomed, withSidebar: true });

test('ten tiles fit at 240x60, and one at 80x24', () => {
  expect([lay(240, 60, 10).tiles.length, lay(240, 60, 10).pages]).toEqual([10, 1]);
  expect([lay(80, 24, 10).tiles.length, lay(80, 24, 10).pages]).toEqual([1, 10]);
});

test('tiles cover the stage exactly, hold the focus, and are never under 50x12 where the stage allows', () => {
  const between = (min: number, max: number) => fc.integer({ min, max });
  fc.assert(
    fc.property(
      between(40, 400),
      between(10, 120),
      between(1, 60),
      fc.nat(),
      fc.boolean(),
      (columns, rows, count, pick, zoomed) => {
        const { tiles, stage } = lay(columns, rows, count, pick % count, zoomed);
        const cover = new Uint8Array(columns * rows);
        for (const { rect } of tiles) {
          expect(rect.columns).toBeGreaterThanOrEqual(Math.min(50, stage.columns));
          expect(rect.rows).toBeGreaterThanOrEqual(Math.min(12, stage.rows));
          for (let y = rect.y; y < rect.y + rect.rows; y++)
            for (let x = rect.x; x < rect.x + rect.columns; x++) cover[y * columns + x]++;
        }
        const isStage = (at: number) => at % columns >= stage.x && at < stage.rows * columns;
        expect(cover.findIndex((times, at) => times !== (isStage(at) ? 1 : 0))).toBe(-1);
        expect(tiles.map(({ index }) => index)).toContain(pick % count);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

test('sidebar rows shrink, then scroll to the focus', () => {
  expect(planSidebar(59, 10, 0)).toEqual({ rowHeight: 3, first: 0, shown: 10 });
  expect(planSidebar(23, 10, 0)).toEqual({ rowHeight: 2, first: 0, shown: 10 });
  expect(planSidebar(23, 30, 29)).toEqual({ rowHeight: 2, first: 20, shown: 10 });
});
