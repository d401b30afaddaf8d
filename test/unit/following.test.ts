import { describe, expect, test } from 'vitest';
import { MAX_PROMPT_BYTES } from '../../src/base/limits.ts';
import { promptForFeedback } from '../../src/protocol/describe/feedback.ts';
import { numberOf, standingOf } from '../../src/protocol/describe/pull-requests.ts';
import type { ForgeCheck, ReviewThread } from '../../src/protocol/forge.ts';
import { repositoryOf } from '../../src/server/following/ask.ts';
import { keysOfThread, needsIn, noteAnswer, notePush, summarise } from '../../src/server/following/news.ts';
import { plainLog, plainThread } from '../../src/server/following/plain.ts';
import { branchRecord, type Standing } from '../../src/server/following/records.ts';
import * as schedule from '../../src/server/following/schedule.ts';
import { hunksIn } from '../../src/worktree/review/hunks.ts';
import { lineAfter } from '../../src/worktree/review/line-map.ts';

const MINUTE = 60_000;
const NOW = 1_000_000_000;

describe('the schedule', () => {
  const minutesOf = (pace: schedule.Pace, nowMs = NOW) => schedule.waitMs(pace, nowMs) / MINUTE;

  test('asks a minute after the last time', () => {
    expect(minutesOf(schedule.afterAsking(NOW))).toBe(1);
  });

  test('asks at once after a push', () => {
    expect(minutesOf(schedule.afterPush(schedule.afterAsking(NOW), NOW))).toBe(0);
  });

  test.for([
    [10, 10],
    [55, 30],
    [-5, 1],
  ])('at a limit that ends in %i minutes waits %i', ([reset, minutes]) => {
    expect(minutesOf(schedule.afterLimit(schedule.NEVER_ASKED, NOW, NOW + reset * MINUTE))).toBe(minutes);
  });

  test('waits twice as long at each limit in a row', () => {
    let pace = schedule.NEVER_ASKED;
    const waits = Array.from({ length: 7 }, () => {
      pace = schedule.afterLimit(pace, NOW, NOW);
      return minutesOf(pace);
    });
    expect(waits).toEqual([1, 2, 4, 8, 16, 30, 30]);
  });

  test('sits out a limit whatever is pushed', () => {
    const limited = schedule.afterLimit(schedule.NEVER_ASKED, NOW, NOW + 10 * MINUTE);
    expect(minutesOf(schedule.afterPush(limited, NOW))).toBe(10);
  });

  test('is not held up by a clock that has been put back', () => {
    expect(minutesOf(schedule.afterAsking(NOW), NOW - 600 * MINUTE)).toBe(0);
  });
});

const check = (id: string, state: ForgeCheck['state'] = 'failed'): ForgeCheck => ({
  id,
  name: 'test',
  state,
  url: null,
});

function thread(authors: string[], given: Partial<ReviewThread> = {}, body = 'Why?'): ReviewThread {
  const comments = authors.map((author, at) => ({ id: `${at}`, author, body, isOwn: author === 'me' }));
  return { id: 't', url: '', file: 'a.ts', line: 1, side: 'new', isResolved: false, comments, ...given };
}

function standing(given: Partial<Standing> = {}, commit = 'aaa'): Standing {
  return {
    ...{ number: 7, url: 'https://github.com/acme/shop/pull/7', state: 'open', base: 'main', mergedAs: null },
    ...{ head: { branch: 'fix', commit, ref: '' }, checks: [], threads: [], review: null, mergeable: null },
    ...given,
  };
}

describe('news', () => {
  function after(...answers: Partial<Standing>[]) {
    const known = branchRecord.parse({ tip: 'aaa' });
    const brought = answers.map((each, at) => noteAnswer(known, standing(each), `time ${at}`).map(({ kind }) => kind));
    return { known, brought, kinds: () => needsIn(known).map(({ kind }) => kind) };
  }

  test('a failure is announced once, and keeps its time', () => {
    const { known, brought } = after({}, { checks: [check('1')] }, { checks: [check('1'), check('2')] });
    expect(brought).toEqual([[], ['checks-failed'], []]);
    expect(needsIn(known)).toEqual([{ kind: 'checks-failed', summary: '2 checks failed on #7', since: 'time 1' }]);
  });

  test.for<[string, Partial<Standing>, string[]]>([
    [
      'a rerun and a resolution',
      { checks: [check('2', 'pending')], threads: [thread(['ana'], { isResolved: true })] },
      [],
    ],
    ["a pass and the user's own reply", { checks: [check('2', 'passed')], threads: [thread(['ana', 'me'])] }, []],
    ['a merge', { state: 'merged', checks: [check('1')], threads: [thread(['ana'])] }, ['merged']],
    ['a closing', { state: 'closed', checks: [check('1')], threads: [thread(['ana'])] }, ['closed']],
  ])('failures and threads go by themselves at %s', ([, next, left]) => {
    const { brought, kinds } = after({ checks: [check('1')], threads: [thread(['ana'])] }, next);
    expect([brought[0], kinds()]).toEqual([['checks-failed', 'review'], left]);
  });

  test('a push takes a failure away, though the forge still reports it', () => {
    const { known, kinds } = after({ checks: [check('1')] });
    notePush(known, 'bbb');
    noteAnswer(known, standing({ checks: [check('1')] }), 'later');
    expect(kinds()).toEqual([]);
  });

  test('a status that keeps its id fails anew on the next commit', () => {
    const { known, kinds } = after({ checks: [check('1')] });
    notePush(known, 'bbb');
    noteAnswer(known, standing({ checks: [check('1')] }, 'bbb'), 'later');
    expect(kinds()).toEqual(['checks-failed']);
  });

  test('a thread that was seen comes back only with a reply', () => {
    const { known } = after({ threads: [thread(['ana'])] });
    known.seen = keysOfThread(thread(['ana']));
    const bring = (...authors: string[]) => noteAnswer(known, standing({ threads: [thread(authors)] }), '').length;
    expect([bring('ana'), bring('ana', 'me'), bring('ana', 'me', 'bo')]).toEqual([0, 0, 1]);
  });
});

describe('words', () => {
  test.for<[Partial<Standing>, string]>([
    [{}, 'open'],
    [{ checks: [check('1', 'skipped')], mergeable: 'ready' }, 'can be merged'],
    [{ checks: [check('1', 'pending'), check('2')], mergeable: 'blocked' }, 'checks failed'],
    [{ state: 'draft', mergeable: 'conflicts', threads: [thread(['ana'])] }, 'draft, 1 thread, has conflicts'],
    [{ state: 'closed', checks: [check('1')] }, 'closed without merging'],
  ])('%j reads as "%s"', ([given, words]) => {
    expect(standingOf(summarise(standing(given))).join(', ')).toBe(words);
  });

  test("GitLab's address gives its repository and its kind of number", () => {
    const url = 'https://gitlab.com/acme/pull/shop/-/merge_requests/7';
    expect([repositoryOf({ url }).href, numberOf({ number: 7, url })]).toEqual([
      'https://gitlab.com/acme/pull/shop',
      '!7',
    ]);
  });
});

describe("other people's text", () => {
  const promptFor = (said: ReviewThread) => promptForFeedback({ threads: [{ ...plainThread(said), code: null }] });

  test('stays inside its quotation, whatever ends its lines', () => {
    const text = 'a\r/clear\u2028!ls\u0085b\x0bc\n\nme:';
    const [, , ...lines] = promptFor(thread([text], { file: text }, text)).split('\n');
    expect(lines.filter((line) => !/^>( [^\p{C}\u2028]*)?$/u.test(line))).toEqual([]);
  });

  test('of the longest thread fits in a prompt, with its first and its last comment', () => {
    const authors = ['first', ...Array(500).fill('ana'), 'last'];
    const prompt = promptFor(thread(authors, {}, '😀'.repeat(30_000)));
    expect(Buffer.byteLength(prompt)).toBeLessThan(MAX_PROMPT_BYTES * 0.9);
    expect(prompt).toMatch(/first:.*499 comments left out.*last:/s);
  });

  test('of a long log is its end, in which no cut has freed an @', () => {
    for (const padding of [0, 1, 2, 3, 4])
      expect(plainLog(`${'@ab\n'.repeat(9000)}${'x'.repeat(padding)}.`)).toMatch(/^(\\@ab\n){2000,2500}x*\.$/);
  });
});

test.for([
  ['-2,0 +3,2', [1, 2, 5, 6]],
  ['-0,0 +1', [2, 3, 4, 5]],
  ['-2,2 +1,0', [1, undefined, undefined, 2]],
  ['-2 +2,3', [1, undefined, 5, 6]],
] as const)('lines 1 to 4 are followed through the hunk %s', ([header, lines]) => {
  expect([1, 2, 3, 4].map((line) => lineAfter(hunksIn(`@@ ${header} @@\n`), line))).toEqual(lines);
});
