import { createConnection } from 'node:net';
import { expect } from 'vitest';
import { StreamClient } from '../../src/client/client.ts';
import { connectMcp } from '../support/mcp.ts';
import { OtherBuild } from '../support/other-build.ts';
import { Puppet } from '../support/puppet.ts';
import { expectRefusal, isRunning, test } from '../support/scenario.ts';

test('a command leaves a server of another build alone, and the steps that it gives move over', async ({ box }) => {
  const { pid } = JSON.parse(await new OtherBuild(box).run('new', 'steady', '--json', '--', 'cat'));
  expectRefusal(await box.attempt(['stop', 'steady']), 'another build', '"spinney server stop"');
  expect([isRunning(pid), (await box.json('server', 'status')).running]).toEqual([true, true]);

  await box.run('server', 'stop');
  await box.run('resume', '--all');
  expect(await box.sessions()).toMatchObject([{ name: 'steady', state: 'running' }]);
});

test('a server refuses a client that has no build id', async ({ box }) => {
  await box.idle('steady');
  const client = new StreamClient(createConnection((await box.json('server', 'status')).socket));
  await client.call('hello', { protocol: 4, oldestProtocol: 1, env: box.env });
  await expect(client.call('stop', { session: 'steady' })).rejects.toMatchObject({ code: 'other-build' });
  client.close();
});

test('an agent whose Spinney is upgraded keeps its hooks and its limits', async ({ box }) => {
  const other = new OtherBuild(box);
  Puppet.install(box, 'claude');
  const { id, path } = JSON.parse(await other.run('new', 'amber', '--json'));
  other.upgrade();

  const agent = new Puppet(box, 'amber');
  expect(await agent.hook('SubagentStart', {})).toContain(path);
  const write = { tool_name: 'Write', tool_input: { file_path: `${box.repo}/app.txt` }, cwd: path };
  expect(await agent.hook('PreToolUse', write, 'guard')).toContain('"deny"');
  const stopping = await box.attempt(['server', 'stop'], { env: { SPINNEY_SESSION_ID: id } });
  expectRefusal(stopping, 'may not stop the server', 'Leave that to the user');
});

test('an MCP server whose files were upgraded asks to be started again', async ({ box }) => {
  const other = new OtherBuild(box);
  const { refusal } = await connectMcp(box, box.repo, {}, other.program);
  other.upgrade();
  expect(await refusal('list')).toMatch(/upgraded while this program was running.*\nStart this program again/);
});
