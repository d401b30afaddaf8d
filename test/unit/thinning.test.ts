import { expect, test } from 'vitest';
import { lineTo, removeFrom } from '../../src/worktree/checkpoints/list.ts';
import { thinnedOut } from '../../src/worktree/checkpoints/thinning.ts';

const NOW = Date.parse('2030-01-31T12:00:00Z');

/** A start, and then a checkpoint at each of these ages, in minutes. */
function listOf(cause: string, ages: number[]) {
  const checkpoints = [1e6, ...ages].map((age, at, all) => ({
    id: `${age}`,
    cause: at === 0 ? 'start' : cause,
    time: new Date(NOW - age * 60_000).toISOString(),
    parent: at === 0 ? null : `${all[at - 1]}`,
  }));
  return { checkpoints, current: checkpoints.at(-1).id, open: [] };
}

const going = (list, pinned = []) => thinnedOut(list, pinned, NOW).map(({ id }) => Number(id));
const DAY = 24 * 60;

test('automatic checkpoints thin to one an hour, and then to one a day', () => {
  const list = listOf('change', [3 * DAY + 200, 3 * DAY + 1, 200, 190, 130, 50, 49, 1]);
  expect(going(list)).toEqual([200, 3 * DAY + 200]);
});

test('turns all stay for a week, and then thin to one a day', () => {
  expect(going(listOf('turn', [8 * DAY + 2, 8 * DAY + 1, 6 * DAY + 2, 6 * DAY + 1, 1]))).toEqual([8 * DAY + 2]);
});

test('one that an undo needs stays', () => {
  expect(going(listOf('change', [201, 200, 190, 1]), ['201'])).toEqual([200]);
});

test('beyond a thousand, the oldest go', () => {
  const ages = Array.from({ length: 1001 }, (_, at) => 2000 - at);
  expect(going(listOf('turn', ages))).toEqual([2000, 1999]);
});

test('those that stay still lead back to the start', () => {
  const list = listOf('change', [202, 201, 200, 1]);
  removeFrom(list, thinnedOut(list, [], NOW));
  expect(lineTo(list, list.current).map(({ id }) => id)).toEqual(['1', '200', '1000000']);
});
