import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { QuestionWatch } from '../../src/sessions/pane/question-watch.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function isAskingAfter(outputs: string[]): boolean {
  const watch = new QuestionWatch(() => {});
  for (const output of outputs) watch.take(output);
  vi.runAllTimers();
  return watch.isAsking;
}

test.for([
  ['Need to install the following packages:\r\ncowsay@1.6.0\r\n', '\x1b[1G\x1b[0JOk to proceed? (y) \x1b[20G'],
  ['User for pypi.example: '],
  ['Are you sure you want to continue connecting (yes/no/[fingerprint])? '],
  ["Enter passphrase for key '/home/me/.ssh/id': ", '\r\nProgress: resolved 9\r\n'],
  ['Continue? ', '\x1b[1G\x1b[0K⠙'],
  ['Overwrite the database [y/N]\r\n'],
  ['Press any key to go on...'],
  ['Done. Type yes to go on'],
  ['Database password: '],
  ["Username for 'https://forge.invalid': ", 'Progress: resolved 9\r\n'],
  ["me@forge.invalid's password: ", 'Progress: resolved 9\r\n'],
  ['(me@forge.invalid) Password: ', 'Progress: resolved 9\r\n'],
  ['[sudo] password for me: ', 'Progress: resolved 9\r\n'],
  ['? Pick a template\r\n❯ blank\r\n  shop\r\n'],
])('%j waits for an answer', (outputs) => {
  expect(isAskingAfter(outputs)).toBe(true);
});

test.for([
  ['Building wheel for lxml (setup.py) ... ', '-', '\b \b\\'],
  ['Receiving objects:  45% (9/20)\r'],
  ['Downloading https://files.example/a.tgz?token=1'],
  ['Installing collected packages:\r\n'],
  ['Setting the database password: ', 'done\r\nBuilding\r\n'],
  ['⠋ Generating type definitions'],
  ['checking for type long... '],
  ['Downloading 12/40 '],
  ['[=====>     ] '],
  ['Continue? ', 'yes\r\nWorking\r\n'],
  ['\x1b[1G\x1b[0K⠙'],
])('%j is at work', (outputs) => {
  expect(isAskingAfter(outputs)).toBe(false);
});
