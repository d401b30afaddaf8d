import { expect } from 'vitest';
import { test } from '../support/hosts.ts';

test('a task that follows a session on a host is queued there, and starts from its work', async ({ box, host }) => {
  const { name } = (await host()).host;
  const [api, docs] = [`${name}:api`, `${name}:docs`];
  await box.run('new', 'api', '--host', name, '--queue', '--', 'sh', '-c', 'read -r line; echo "$line" > api.txt');
  expect(await box.run('new', 'docs', '--after', api, '--', 'cat', 'api.txt')).toContain(`${docs} (cat) is number 1`);
  expect((await box.attempt(['path', docs])).stderr).toContain(`"spinney start ${docs}"`);
  await box.run('edit', docs, '--after', api);

  await box.run('send', api, 'v2');
  await box.run('wait', docs);

  expect(await box.run('capture', docs)).toContain('v2');
});
