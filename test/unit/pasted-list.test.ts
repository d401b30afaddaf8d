import { expect, test } from 'vitest';
import { summariseTask } from '../../src/protocol/sessions.ts';
import { listIn } from '../../src/tui/backlog/pasted-list.ts';

const promptsIn = (text: string) => listIn(text)?.tasks.map(({ prompt }) => prompt);
const within = (item: string, context: string) =>
  `${item}\n\nThat is your task, and this is what it is about:\n\n${context}`;

test.for([
  '- one\n- two',
  '* one\n+ two\n',
  '• one\n• two',
  '1. one\n2. two',
  '1) one\n\n2) two',
  'a) one\nb) two',
  ' 9. one\n10. two',
  '- [ ] one\n- [ ] two',
  '[ ] one\n☐ two',
  '\ufeff- one\r\n- two\r\n',
  '\t-\tone\n\t-\ttwo',
  '    - one\n    - two\n    -',
  '- [x] done\n  - with a part\n- [ ] one\n- [X] done too\n- [ ] two',
  'one\ntwo',
])('%j has the tasks one and two', (text) => {
  expect(promptsIn(text)).toEqual(['one', 'two']);
});

test.for([
  ['nested items', '- one\n  - a\n    - b\n- two', ['one\n- a\n  - b', 'two']],
  ['bullets under a number', '1. one\n- a\n2. two', ['one\n- a', 'two']],
  ['wrapped lines', '- one\n  goes on\n- two\ngoes on too', ['one\ngoes on', 'two\ngoes on too']],
  ['a second paragraph', '- one\n\n  more\n- two', ['one\n\nmore', 'two']],
  ['a block of code', '- one\n\n```\n- a\n\nb\n```\n- two', ['one\n\n```\n- a\n\nb\n```', 'two']],
  ['an option or a number', '- one\n--force\n1.5 s\n- two', ['one\n--force\n1.5 s', 'two']],
  ['paragraphs with no markers', 'one\ngoes on\n\ntwo', ['one\ngoes on', 'two']],
] as const)('an item keeps %s', ([, text, prompts]) => {
  expect(promptsIn(text)).toEqual(prompts);
});

test('what leads up to the list and what follows it go to every task', () => {
  expect(promptsIn('Add tests for:\n- cart\n- login\n\nUse vitest.')).toEqual([
    within('cart', 'Add tests for:\n\nUse vitest.'),
    within('login', 'Add tests for:\n\nUse vitest.'),
  ]);
});

const SECTIONS = 'Be brief.\n\nClient:\n- one\n- two\n## Server\n- three\n- four';

test('a heading goes only to the items under it', () => {
  expect(promptsIn(SECTIONS).slice(1, 3)).toEqual([
    within('two', 'Be brief.\n\nClient:'),
    within('three', 'Be brief.\n\n## Server'),
  ]);
});

test.for([
  SECTIONS,
  'For:\n1. a\n2. b\n3. c\n\nThanks.',
  'For:\na\nb\nc',
  'a\nb\n\nc\n\nd',
  'A:\n- a\nB:\n- b\nC:\n- c',
])('what is left of %j makes the same tasks', (text) => {
  const all = promptsIn(text);
  for (const count of all.keys()) {
    const rest = listIn(text).without(count);
    expect(count < all.length - 1 ? promptsIn(rest) : [rest]).toEqual(all.slice(count));
  }
});

test.for(['Fix it', 'Fix it\n', 'Fix this:\n- one', '- [x] one\n- [ ] two'])('%j is no list', (text) => {
  expect(listIn(text)).toBeUndefined();
});

test('a task is listed by its own words, without those that all share', () => {
  const long = 'x'.repeat(190);
  expect(promptsIn(`In the shop:\n- Fix login\n- ${long}`).map(summariseTask)).toEqual(['Fix login', long]);
});
