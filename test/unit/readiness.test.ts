import { expect, test } from 'vitest';
import {
  type AgentSigns,
  asksSomething,
  closingLines,
  readinessOf,
  type Signs,
} from '../../src/server/ready/readiness.ts';

const FINISHED: AgentSigns = {
  knownBy: 'hooks',
  hasStopped: true,
  reading: { state: 'idle' },
  failure: null,
  hasOpenQuestion: false,
  lastWords: 'Done.',
};
const AT_REST: Signs = { state: 'idle', exitCode: null, hasCrashed: false, isBusy: false, isTask: false };
const EXITED = { state: 'exited', exitCode: 0 } as const;
const BY_REPORTS = { knownBy: 'reports', hasStopped: false } as const;
const BY_SCREEN = { knownBy: 'screen', hasStopped: false } as const;

test.for<[string, string, Partial<Signs>, Partial<AgentSigns> | null]>([
  ['an agent whose hook has ended its turn', 'finished', {}, {}],
  ['an agent that has only made a plan', 'held', {}, { isPlanning: true }],
  [
    'an agent that has finished, and then calls itself idle',
    'finished',
    {},
    { reading: { state: 'idle', isInterrupted: true } },
  ],
  ['an agent that has had no turn', 'busy', {}, { knownBy: undefined }],
  ['an agent that has yet to take up a prompt', 'busy', { isBusy: true }, {}],
  ['an agent at a permission prompt', 'busy', { state: 'needs-input' }, {}],
  ['an agent that rests with no hook to end its turn', 'interrupted', {}, { hasStopped: false }],
  ['an agent that has asked something', 'held', {}, { lastWords: 'Which database?' }],
  ['an agent that has left a question open', 'held', {}, { hasOpenQuestion: true }],
  ['an agent at its usage limit', 'held', {}, { hasStopped: false, failure: 'usage limit' }],
  ['an agent that says that it mended an error', 'finished', {}, { lastWords: 'The TypeError is gone.' }],
  ['a program that reports that it is done', 'finished', {}, BY_REPORTS],
  [
    'a program that reports an interrupt',
    'interrupted',
    {},
    { ...BY_REPORTS, reading: { state: 'idle', isInterrupted: true } },
  ],
  ['a screen that has come to rest', 'finished', {}, BY_SCREEN],
  ['a screen that ends in an interrupt', 'interrupted', {}, { ...BY_SCREEN, lastWords: '^C KeyboardInterrupt' }],
  ['a screen that ends in an error', 'held', {}, { ...BY_SCREEN, lastWords: 'litellm.APIError: overloaded' }],
  ['an agent that was stopped after it had finished', 'over', { state: 'stopped' }, {}],
  ['an agent that was quit after it had finished', 'finished', EXITED, {}],
  ['an agent that was quit in mid-turn', 'over', EXITED, { hasStopped: false }],
  ['an agent that was quit after a question', 'over', EXITED, { lastWords: 'Shall I?' }],
  ['a task that has yet to exit', 'busy', { isTask: true }, {}],
  ['a task that has exited with 0', 'finished', { ...EXITED, isTask: true }, { hasStopped: false }],
  ['a task that ended in a question', 'over', { ...EXITED, isTask: true }, { lastWords: 'Shall I?' }],
  ['a task that was refused a permission', 'over', { ...EXITED, isTask: true }, { wasRefused: true }],
  ['a command that runs', 'busy', { state: 'running' }, null],
  ['a command that has exited with 0', 'finished', EXITED, null],
  ['a command that has failed', 'over', { ...EXITED, exitCode: 1 }, null],
])('%s is %s', ([, kind, signs, agent]) => {
  expect(readinessOf({ ...AT_REST, ...signs, agent: agent ? { ...FINISHED, ...agent } : undefined }).kind).toBe(kind);
});

test.for([
  'Which one?',
  'Which do you prefer?\n\n1. Postgres\n2. SQLite\n\nLet me know.',
  '**Should I delete it?**',
  'Shall I remove `old.ts`?',
  'Is it "main?"',
  'Je continue ?',
  'There are two ways. Let me know which you prefer.',
  'That would drop the table. Please confirm before I go on.',
  'I need your approval to change the schema.',
  '```ts\nconst cut\n\n[90 more characters are in its pane.]\nShall I go on?',
  closingLines('Two would do.\nWhich one?\n\n  1. Postgres\n  2. SQLite'),
  '続けますか？',
  'Done.\r\nAnything else?\r\n',
])('%j asks something', (message) => {
  expect(asksSomething(message)).toBe(true);
});

test.for([
  'Done.',
  'Done. Let me know if you want more.',
  closingLines('> Can you add it?\nAdded:\n- a\n- b'),
  'See https://example.com/?page=2 for more.',
  'It now uses `user?` and a ?? b, or c ? d : e.',
  '```ts\n// why?\n```\nAll pass.',
  '## What changed?\n\nThe parser.',
])('%j asks nothing', (message) => {
  expect(asksSomething(message)).toBe(false);
});
