import { range } from 'es-toolkit';
import { describe, expect, test } from 'vitest';
import { describeFailure } from '../../src/protocol/describe/checks.ts';
import { failingSince, smallestFailing } from '../../src/server/checks/combined/narrow.ts';
import { stacksOf } from '../../src/server/checks/combined/stacks.ts';
import { stagesIn } from '../../src/worktree/checkpoints/past-work.ts';

async function narrowed(count: number, fails: (set: number[]) => boolean) {
  const asked = new Set<string>();
  const found = await smallestFailing(range(count), async (set) => {
    asked.add(set.join());
    return fails(set);
  });
  return { found, runs: asked.size };
}

const having =
  (...needed: number[]) =>
  (set: number[]) =>
    needed.every((item) => set.includes(item));

describe('the smallest failing set', () => {
  test.for(range(10))('is session %i of ten, in five runs at most', async (bad) => {
    const { found, runs } = await narrowed(10, having(bad));
    expect(found).toEqual([bad]);
    expect(runs).toBeLessThanOrEqual(5);
  });

  test('is any pair of ten, in eleven runs at most', async () => {
    for (const pair of range(10).flatMap((last) => range(last).map((first) => [first, last]))) {
      const { found, runs } = await narrowed(10, having(...pair));
      expect(found).toEqual(pair);
      expect(runs).toBeLessThanOrEqual(11);
    }
  });

  test('costs no run for a single session', async () => {
    expect(await narrowed(1, having(0))).toEqual({ found: [0], runs: 0 });
  });

  test('fails, and passes without any one member, for every way in which four sessions can behave', async () => {
    // One bit for each set but the empty one, which passes, and the whole, which fails.
    for (const behaviour of range(2 ** 14)) {
      const fails = (set: number[]) => !!((2 ** 15 + behaviour * 2) & (1 << set.reduce((sum, at) => sum + 2 ** at, 0)));
      const { found } = await narrowed(4, fails);
      if (!fails(found) || found.some((spare) => fails(found.filter((item) => item !== spare))))
        expect.fail(`behaviour ${behaviour} gave ${found}`);
    }
  });
});

describe('the state since which a check fails', () => {
  async function since(history: string) {
    const asked: number[] = [];
    const found = await failingSince(range(history.length), async (at) => asked.push(at) > 0 && history[at] === 'x');
    return { found, runs: asked.length };
  }

  test.for(range(12))('is found at %i of twelve', async (first) => {
    expect((await since('.'.repeat(first).padEnd(12, 'x'))).found).toBe(first);
  });

  test('costs one run if it is the last', async () => {
    expect(await since('.......x')).toEqual({ found: 7, runs: 1 });
  });

  test('costs few runs in a long history', async () => {
    expect((await since('.'.repeat(300).padEnd(1000, 'x'))).runs).toBeLessThanOrEqual(20);
  });

  test('is not an earlier failure that was mended', async () => {
    expect((await since('.xxxx..xx')).found).toBe(7);
  });
});

describe('the stages of a worktree', () => {
  const checkpoint = (id: string, parent: string | null, turn: number | null, from: string) => ({
    ...{ id, parent, turn, from },
    manifest: id,
  });
  const stages = (checkpoints: object[], current: string, open: object[] = []) =>
    stagesIn({ checkpoints, current, open } as never, 'now').map(({ manifest = 'now', turn }) => `${manifest}:${turn}`);
  const first = [checkpoint('a', null, 0, 'a'), checkpoint('b', 'a', 1, 'a')];

  test('set a change by hand apart from the turn after it', () => {
    const all = [...first, checkpoint('c', 'b', null, 'b'), checkpoint('d', 'c', 2, 'c')];
    expect(stages(all, 'd')).toEqual(['a:null', 'b:1', 'c:null', 'd:2', 'now:null']);
  });

  test('leave out a turn that a rewind has dropped', () => {
    const all = [...first, checkpoint('c', 'b', 2, 'b'), checkpoint('d', 'b', 3, 'b')];
    expect(stages(all, 'd')).toEqual(['a:null', 'b:1', 'd:3', 'now:null']);
  });

  test('give the present files to a turn that is under way', () => {
    expect(stages(first, 'b', [{ turn: 2, before: 'b' }])).toEqual(['a:null', 'b:1', 'now:2']);
  });
});

describe('stacks', () => {
  const stacks = (targets: Record<string, string>, alone = '') =>
    stacksOf(
      Object.entries(targets).map(([branch, target]) => ({ worktree: { branch, target } })),
      ({ worktree }) => alone.includes(worktree.branch),
    ).map((stack) => stack.map(({ worktree }) => worktree.branch).join(''));

  test('are one for each target', () => {
    expect(stacks({ a: 'main', b: 'release', c: 'main' })).toEqual(['ac', 'b']);
  });

  test('have a session after the one that it is stacked on', () => {
    expect(stacks({ c: 'b', d: 'main', b: 'a', a: 'main' })).toEqual(['abcd']);
  });

  test('keep the contenders of a race apart', () => {
    expect(stacks({ a: 'main', x: 'main', y: 'main', z: 'y', b: 'main' }, 'xy')).toEqual(['ab', 'x', 'yz']);
  });
});

test.for([
  [[], null, 'main fails the check by itself, so no session is to blame.'],
  [['login'], null, 'login fails on main.'],
  [['login'], 2, 'login fails on main since its turn 2.'],
  [['api', 'login'], null, 'api and login each pass, and fail together.'],
  [
    ['api', 'db', 'login'],
    4,
    "api, db and login fail together since login's turn 4, and pass without any one of them.",
  ],
] as const)('a failure of %j at turn %s is put in words', ([names, turn, words]) => {
  const blamed = names.length > 0 ? { session: '1', name: 'login', turn, prompt: null } : null;
  expect(describeFailure({ names: [...names], target: 'main', blamed })).toBe(words);
});
