import { expect, test } from 'vitest';
import { briefFor, messageIn } from '../../src/worktree/messages/agent-brief.ts';

const file = (path: string, patch: string) => ({ path, patch, status: 'added' as const, added: 1, removed: 0 });
const briefOn = (...files: ReturnType<typeof file>[]) => briefFor({ examples: [], commits: [], files });

test('a large file is cut short, and a small one after it is whole', () => {
  const brief = briefOn(file('package-lock.json', '+x\n'.repeat(1e6)), file('app.ts', '+the change'));
  expect([brief.length < 62_000, brief.includes('+the change\n')]).toEqual([true, true]);
});

test('an agent that only repeats its prompt gives no message', () => {
  expect(messageIn(briefOn(file('a', '+a')))).toBeUndefined();
});

test.for([
  ['Sure!\n<message>\nAdd tea\r\n\r\n\r\nIt sells.  \n</message>\nAnything else?', 'Add tea\n\nIt sells.'],
  ['<message>First try</message><message>Use \\@types/node</message>', 'Use @types/node'],
  ['<message>\n```\nAdd tea\n```\n</message>', 'Add tea'],
  ['<message>\x1b]0;title\x07Add\0tea</message>', 'Add␀tea'],
  ['Please log in.', undefined],
  ['<message> </message>', undefined],
  ['<message>Add te', undefined],
])('the answer %j gives %j', ([answer, message]) => {
  expect(messageIn(answer)).toBe(message);
});
