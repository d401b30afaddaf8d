import { appendFileSync } from 'node:fs';
import { expect } from 'vitest';
import { watchedBy } from '../stress/gauges.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';

const FOLDERS = 3200;
const DEEPEST = 'z/z/z/file.txt';

/** A session with more folders than a server will watch, in a UI. */
async function attachToMany(box, open) {
  for (let folder = 0; folder < FOLDERS; folder++) box.write(`many/${folder}/file.txt`, 'one\n');
  box.write(DEEPEST, 'one\n');
  box.commit('Many folders');
  await box.idle('large');
  const ui = await open();
  const { pid } = await box.json('server', 'status');
  box.write(box.in('large', 'top.txt'), 'one\n');
  await eventually(() => expect(ui.row('large')).toContain('± +1'));
  await eventually(() => expect(watchedBy(pid).length).toBeGreaterThan(2000));
  return { ui, pid };
}

const onLinux = test.runIf(process.platform === 'linux');

onLinux('the sidebar shows an edit in a folder that has no watch', async ({ box, open }) => {
  const { ui } = await attachToMany(box, open);
  appendFileSync(box.in('large', DEEPEST), 'two\n');
  await eventually(() => expect(ui.row('large')).toContain('± +2'));
});

onLinux('a project takes only so many watches, however many folders it has', async ({ box, open }) => {
  const { ui, pid } = await attachToMany(box, open);
  await box.idle('second');
  box.write(box.in('second', DEEPEST), 'one\ntwo\n');
  await eventually(() => expect(ui.row('second')).toContain('± +1'));
  expect(watchedBy(pid).length).toBeLessThan(3100);
});
