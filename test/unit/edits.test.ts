import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { textOfParts } from '../../src/protocol/describe/inbox.ts';
import { partsOfChange } from '../../src/server/inbox/edits.ts';

const cwd = mkdtempSync(join(tmpdir(), 'edits-'));
writeFileSync(join(cwd, 'a.txt'), 'one\ntwo\none\n');
writeFileSync(join(cwd, 'w.sh'), 'echo # note\r\ncheck\r\n');
writeFileSync(join(cwd, 'x.txt'), '  x\nmid\nx\n');
afterAll(() => rmSync(cwd, { recursive: true }));

const HEAD = '--- a.txt\n+++ a.txt\n';
const envelope = (body: string) => ({ envelope: `*** Begin Patch\n${body}\n*** End Patch\n` });
const replace = { path: 'a.txt', old: 'one', replacement: '$&1', isEverywhere: false };

test.for([
  ['a new file', { path: 'b.txt', content: 'x\n' }, '--- /dev/null\n+++ b.txt\n@@ -1,0 +1,1 @@\n+x'],
  ['what a write would replace', { path: 'a.txt', content: 'two\n' }, `${HEAD}@@ -1,3 +1,1 @@\n-one\n two\n-one`],
  ['a replacement, as it is written', replace, `${HEAD}@@ -1,3 +1,3 @@\n-one\n+$&1\n two\n one`],
  ['each replacement', { ...replace, isEverywhere: true }, `${HEAD}@@ -1,3 +1,3 @@\n-one\n+$&1\n two\n-one\n+$&1`],
  ['a path outside the checkout in full', { path: '/no/where', content: '' }, '--- /dev/null\n+++ /no/where'],
  [
    "Codex's hunk at its line",
    envelope('*** Update File: a.txt\n@@ two\n-one\n+1'),
    `${HEAD}@@ -1,3 +1,3 @@\n one\n two\n-one\n+1`,
  ],
  [
    "Codex's hunk where it fits to the letter",
    envelope('*** Update File: x.txt\n@@\n-x\n+y'),
    '--- x.txt\n+++ x.txt\n@@ -1,3 +1,3 @@\n   x\n mid\n-x\n+y',
  ],
  [
    'as it came a hunk that fits only loosely',
    envelope('*** Update File: x.txt\n@@\n- mid\n+y'),
    '*** Update File: x.txt\n@@\n- mid\n+y',
  ],
  [
    'the line break that Claude Code deletes with a text',
    { ...replace, path: 'w.sh', old: 'note', replacement: '' },
    '--- w.sh\n+++ w.sh\n@@ -1,2 +1,1 @@\n-echo # note\n-check\n+echo # check',
  ],
  [
    'that a move replaces a file',
    envelope('*** Update File: a.txt\n*** Move to: x.txt'),
    'This replaces all that the file holds now.\n\n--- a.txt\n+++ x.txt',
  ],
  [
    "Codex's move, and each further file",
    envelope('*** Update File: a.txt\n*** Move to: c.txt\n@@\n-two\n+2\n*** Add File: d.txt\n+d'),
    '--- a.txt\n+++ c.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n one\n\n--- /dev/null\n+++ d.txt\n@@ -1,0 +1,1 @@\n+d',
  ],
  [
    'all that Codex would delete',
    envelope('*** Delete File: a.txt'),
    '--- a.txt\n+++ /dev/null\n@@ -1,3 +1,0 @@\n-one\n-two\n-one',
  ],
  [
    'as it came a patch with an indented header',
    envelope('*** Update File: a.txt\n@@\n-two\n+2\n *** Delete File: e.txt'),
    '*** Update File: a.txt\n@@\n-two\n+2\n *** Delete File: e.txt',
  ],
] as const)('an edit shows %s', async ([, change, text]) => {
  expect(textOfParts(await partsOfChange(change, { cwd, checkout: cwd }))).toBe(text);
});
