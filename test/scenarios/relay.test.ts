import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'vitest';
import { Link } from '../../src/hosts/link.ts';
import { readMessages, writeMessage } from '../../src/protocol/wire.ts';
import { eventually } from '../support/eventually.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

test.for([
  ['relay', true],
  ['relay-if-running', false],
])('"host %s" carries scrolls only if its client must be of the same build', async ([action, scrolls], { box }) => {
  const { id } = await box.json('new', '--no-worktree', '--', 'sh', '-c', 'echo ready; cat');
  const relay = spawn(process.execPath, [SPINNEY, 'host', action, box.repo], { env: box.env });
  await once(relay.stdout, 'data');
  const link = new Link(relay.stdout, relay.stdin, { beatMs: 4000, silenceMs: 60_000 });
  const frames = [];
  readMessages(link, ({ event, data }) => event === 'frames' && frames.push(...data));
  writeMessage(link, { method: 'view', params: { panes: [{ id, columns: 20, rows: 3 }] } });
  await eventually(() => expect(JSON.stringify(frames)).toContain('ready'));
  writeMessage(link, { method: 'input', params: { session: id, data: 'zzz\r' } });
  await eventually(() => expect(JSON.stringify(frames).split('zzz').length).toBeGreaterThan(2));
  link.end();
  expect(frames.some((frame) => frame.scroll)).toBe(scrolls);
});
