import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/hosts.ts';

test('a session on a host is merged there when it is ready', async ({ box, host }) => {
  const { name } = (await host()).host;
  const session = `${name}:fix`;
  await box.run('new', 'fix', '--host', name, '--', 'sh', '-c', 'read -r line; echo "$line" > new.txt');
  expect(await box.run('merge', session, '--when-ready')).toBe(`${session} will be merged when it has finished.\n`);
  expect(await box.run('queue', session, '--cancel')).toBe(`${session} will not be merged by itself.\n`);
  await box.run('merge', session, '--when-ready');
  await eventually(async () => expect(await box.run('ls')).toContain('(merge when ready)'));

  await box.run('send', session, 'done');
  expect(await box.run('queue', session, '--wait')).toContain(`Merged ${session} into main`);
});
