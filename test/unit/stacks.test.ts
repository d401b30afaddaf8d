import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { range } from 'es-toolkit';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { PassedChecks } from '../../src/server/checks/passed-checks.ts';
import { halve } from '../../src/server/merge/halving.ts';
import { lineUp } from '../../src/server/merge/line-up.ts';

describe('halving', () => {
  async function run(height: number, fails: (layers: number, run: number) => boolean) {
    const runs: { layers: number; failed: boolean }[] = [];
    const finding = await halve(height, async (layers) => {
      runs.push({ layers, failed: fails(layers, runs.length) });
      return runs.at(-1).failed ? `failed with ${layers}` : undefined;
    });
    return { finding, runs };
  }

  test('a good stack costs one run', async () => {
    expect(await run(10, () => false)).toEqual({ finding: { passed: 10 }, runs: [{ layers: 10, failed: false }] });
  });

  test.for(range(1, 11))(
    'a fault in layer %i of ten is found in six runs, which leaves one for the rest',
    async (bad) => {
      const { finding, runs } = await run(10, (layers) => layers >= bad);
      expect([finding, runs.length <= 6]).toEqual([{ passed: bad - 1, failure: `failed with ${bad}` }, true]);
    },
  );

  test('a target that fails by itself is told from a layer that does', async () => {
    expect((await run(10, () => true)).finding).toEqual({ passed: 0, failure: 'failed with 0', targetFails: true });
  });

  test.for([1, 2, 10])('a failure of %i layers that does not repeat is flaky', async (height) => {
    expect((await run(height, (_, nth) => nth === 0)).finding).toEqual({
      passed: height,
      flaky: `failed with ${height}`,
    });
  });

  test('a flaky failure on the way does not hide a real one', async () => {
    const { finding } = await run(10, (layers, nth) => layers >= 8 || nth === 1);
    expect(finding).toEqual({ passed: 7, failure: 'failed with 8', flaky: 'failed with 5' });
  });

  test('whatever a check does, what lands has passed and what is blamed has failed twice', () =>
    fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 1, max: 20 }),
        fc.array(fc.boolean(), { minLength: 1 }),
        async (height, dice) => {
          const { finding, runs } = await run(height, (_, nth) => dice[nth % dice.length]);
          const { passed, failure, targetFails } = finding;
          if (passed > 0) expect(runs).toContainEqual({ layers: passed, failed: false });
          if (!failure) expect(passed).toBe(height);
          else if (!targetFails)
            expect(runs.filter(({ layers }) => layers === passed + 1).map(({ failed }) => failed)).toEqual([
              true,
              true,
            ]);
        },
      ),
    ));
});

describe('the next stack', () => {
  /** `a>main` merges a into main. `!` is with --each, `=` with --into, and `*` from another environment. */
  function stackOf(waiting: string): string {
    const places = waiting.split(' ').map((word) => {
      const [branch, target] = word.match(/\w+/g);
      return { word, branch, target, isAlone: word.includes('!'), follows: !word.includes('=') };
    });
    const stack = lineUp(places, (one, other) => one.word.includes('*') === other.word.includes('*'));
    return stack.map(({ branch }) => branch).join(' ');
  }

  test.for([
    ['takes all that go to one branch', 'a>main b>main c>main', 'a b c'],
    ['passes over one for another branch', 'a>main x>release b>main', 'a b'],
    ['takes those that are stacked on its sessions', 'a>main b>a c>b', 'a b c'],
    ["leaves one that is told to go into a session's branch", 'a>main b=a', 'a'],
    ['does not land a branch before what merges into it', 'x>main b>a a>main', 'x'],
    ['takes a session once', 'a>main a>main', 'a'],
    ['is one session with --each', 'a>main! b>main!', 'a'],
    ['overtakes none for the same branch', 'a>main b>main* c>main', 'a'],
    ['takes one that will be refused at once', 'a>main unknown b>main', 'a unknown b'],
  ])('%s', ([, waiting, expected]) => expect(stackOf(waiting)).toBe(expected));
});

describe('a passed check', () => {
  const TRIAL = { tree: 'abc', command: 'TOKEN=secret make test' };

  async function passed() {
    const stateDir = mkdtempSync(join(tmpdir(), 'passed-'));
    onTestFinished(() => {
      vi.useRealTimers();
      rmSync(stateDir, { recursive: true });
    });
    const open = () => new PassedChecks({ stateDir }, { error: expect.unreachable });
    await open().add(TRIAL);
    return { checks: open(), stateDir };
  }

  test.for([
    [59, true],
    [61, false],
    [-5, false],
  ] as const)('after %i minutes counts: %s', async ([minutes, counts]) => {
    const { checks } = await passed();
    vi.setSystemTime(Date.now() + minutes * 60_000);
    expect(await checks.has(TRIAL)).toBe(counts);
  });

  test.for([{ tree: 'def' }, { command: 'make lint' }, { setupCommand: 'make' }])(
    'says nothing of %o',
    async (other) => {
      expect(await (await passed()).checks.has({ ...TRIAL, ...other })).toBe(false);
    },
  );

  test('is stored without its command', async () => {
    expect(readFileSync(join((await passed()).stateDir, 'passed-checks.json'), 'utf8')).not.toContain('secret');
  });
});
