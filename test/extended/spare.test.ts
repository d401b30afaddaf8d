import { readdirSync, statSync, utimesSync } from 'node:fs';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { projectWith } from '../support/projects.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { filesIn, test } from '../support/scenario.ts';
import { inodeOf, readySpare, SPARE, spares, withSpare } from '../support/spare.ts';

test.concurrent('new takes the spare, and another is made', async ({ box }) => {
  const spare = await withSpare(box);
  await box.run('new', 'second', '--', 'cat');
  expect(inodeOf(box.in('second'))).toBe(spare);
  expect(await readySpare(box)).not.toBe(spare);
});

test.concurrent('a spare is no session, branch or worktree, and has no local files', async ({ box }) => {
  const committed = filesIn(box.repo);
  box.write('.env', 'KEY=1\n');
  await withSpare(box);
  expect((await box.sessions()).map(({ name }) => name)).toEqual(['first']);
  expect(box.branches()).toEqual(['main', 'worktree-first']);
  expect(box.git('worktree', 'list').split('\n')).toHaveLength(2);
  expect(filesIn(`${box.repo}/${SPARE}`)).toEqual(committed);
});

test.concurrent('a session that was the spare comes back whole from the trash', async ({ box }) => {
  await withSpare(box);
  await box.ran('second', 'echo more >> app.txt');
  const files = filesIn(box.in('second'));
  await box.run('discard', 'second', '--yes');
  await box.run('undo');
  expect(filesIn(box.in('second'))).toEqual(files);
});

test.concurrent('the trash keeps a folder that was moved in, though it was written after the spare', async ({
  box,
}) => {
  box.allow('mv');
  box.write('.gitattributes', 'lib.txt filter=strip\n');
  box.git('config', 'filter.strip.clean', "sed '/^output/d'");
  box.commit('Strip outputs');
  await withSpare(box);
  const notebook = `${box.read('src/lib.txt')}output\n`;
  box.write('../src/lib.txt', notebook);
  await box.ran('second', `echo more >> app.txt; rm -r src; mv '${box.folder}/src' .; git add src`);
  await box.run('discard', 'second', '--yes');
  await box.run('undo');
  expect(box.read(box.in('second', 'src/lib.txt'))).toBe(notebook);
});

const NEW = ['new', 'second', '--', 'cat'];
const copyNotes = (box: Sandbox): string => `cp -Rp '${box.repo}/notes' .`;

test.concurrent.for<[string, string[], boolean, (box: Sandbox) => unknown]>([
  ['.worktreeinclude', NEW, true, (box) => box.write('.worktreeinclude', 'notes/\n')],
  ['setupCommand', NEW, false, (box) => box.settings({ spare: true, setupCommand: copyNotes(box) })],
  ['a post-checkout hook', NEW, false, (box) => box.hook('post-checkout', copyNotes(box))],
  ['a fork', ['fork', 'first', 'second'], true, (box) => box.write(box.in('first', 'notes/app.out'), 'built\n')],
])('what %s copies is older than the sources, though it was built after the spare', async (row, { box }) => {
  const [, command, usesSpare, arrange] = row;
  const spare = await withSpare(box);
  box.write('notes/app.out', 'built\n');
  box.allow('cp');
  arrange(box);
  await box.run(...command);
  await box.until('running', 'second');
  expect(inodeOf(box.in('second')) === spare).toBe(usesSpare);
  const timeOf = (file: string): number => statSync(box.in('second', file)).mtimeMs;
  expect(timeOf('notes/app.out')).toBeLessThan(timeOf('app.txt'));
});

test.concurrent('sweep removes the spare', async ({ box }) => {
  await withSpare(box);
  expect(await box.run('sweep', '--dry-run')).toMatch(/would remove +spare checkout/);
  expect(spares(box)).toEqual(['ready']);
  expect(await box.run('sweep')).toMatch(/removed +spare checkout/);
  expect(spares(box)).toEqual([]);
});

test.concurrent('once it is turned off, the spare is not used, and goes', async ({ box }) => {
  const spare = await withSpare(box);
  box.settings({ spare: false });
  await box.idle('second');
  expect(inodeOf(box.in('second'))).not.toBe(spare);
  await eventually(() => expect(spares(box)).toEqual([]));
});

test.concurrent('a spare expires', async ({ box }) => {
  await withSpare(box);
  await box.run('server', 'stop');
  const record = JSON.parse(box.read(`${SPARE}/../spare.json`));
  box.write(`${SPARE}/../spare.json`, JSON.stringify({ ...record, fromMs: record.fromMs - 4 * 24 * 3600 * 1000 }));
  await box.run('resume', 'first');
  await eventually(() => expect(spares(box)).toEqual([]));
});

test.concurrent("another project's server deletes a spare that has expired", async ({ box }) => {
  await withSpare(box);
  await box.run('server', 'stop');
  const longAgo = new Date(Date.now() - 4 * 24 * 3600 * 1000);
  utimesSync(`${box.repo}/.git/spinney/spare`, longAgo, longAgo);
  await projectWith(box, 'blog', 'post');
  await eventually(() => expect(readdirSync(`${box.repo}/.git/spinney`).join()).not.toContain('spare'));
});
