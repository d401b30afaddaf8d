import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readDirectly, writeDirectly } from '../../src/os/direct-io.ts';
import { Pane } from '../../src/sessions/pane.ts';
import { Pty } from '../../src/sessions/pty.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';

test('direct writes keep their order through a full socket, and a paused reader gets nothing', async ({ box }) => {
  const server = createServer().listen(join(box.folder, 'socket'));
  const writer = createConnection(server.address() as string);
  const [[reader]] = await Promise.all([once(server, 'connection'), once(writer, 'connect')]);
  const chunks = [];
  readDirectly(reader, (bytes) => chunks.push(bytes));
  reader.pause();
  const texts = ['first', '日本語'.repeat(300_000), 'last'];
  for (const text of texts) writeDirectly(writer, text);
  expect(writer.writableNeedDrain).toBe(true);
  await eventually(() => expect(reader.readableLength).toBeGreaterThan(0));
  expect(chunks).toEqual([]);
  writer.end();
  await once(reader.resume(), 'end');
  server.close();
  expect(Buffer.concat(chunks).toString() === texts.join('')).toBe(true);
});

/** Prints half a character at a time until it is signalled, and then a flood. */
const TRICKLE = `
  const { writeSync } = require('fs');
  const glyph = Buffer.from('日');
  let count = 0;
  const timer = setInterval(() => writeSync(1, count++ % 2 ? glyph.subarray(1) : glyph.subarray(0, 1)), 10);
  process.on('SIGUSR2', () => {
    clearInterval(timer);
    writeSync(1, Buffer.concat([glyph.subarray(count % 2 ? 1 : 3), Buffer.from('x'.repeat(300000) + Math.ceil(count / 2))]));
    process.exit();
  });`;

test('a trickle is read on the frame clock, input ends that, and no output is lost between the two ways', async () => {
  let output = '';
  const command = ['/bin/sh', '-c', 'stty -echo; exec "$@"', '-', process.execPath, '-e', TRICKLE];
  const pty = new Pty({ command, cwd: '/', env: { PATH: '/usr/bin:/bin' } }, { columns: 20, rows: 5 }, (more) => {
    output += more;
  });
  await eventually(() => expect(pty.reader.isPolled).toBe(true));
  pty.write('k');
  expect(pty.reader.isPolled).toBe(false);
  await eventually(() => expect(pty.reader.isPolled).toBe(true));
  process.kill(pty.pid, 'SIGUSR2');
  await pty.exited;
  const [, glyphs, flood, count] = /^(日*)(x*)(\d+)$/.exec(output);
  expect([glyphs.length, flood.length]).toEqual([Number(count), 300_000]);
});

test('what waits for the frame clock is drawn at the width that it was printed for', async () => {
  const session = new Pane({ id: 'a', name: 'a', scrollback: 10 }, {});
  const spin = "setInterval(() => process.stdout.write('\\r' + '#'.repeat(30)), 5)";
  session.start({ command: [process.execPath, '-e', spin], cwd: '/', env: {} }, { columns: 40, rows: 5 });
  const { pid, reader } = session.pty;
  await eventually(() => expect(reader.isPolled).toBe(true));
  process.kill(pid, 'SIGSTOP');
  writeFileSync(session.pty.pty.ptsName, `\r${'#'.repeat(30)}`);
  session.resize({ columns: 20, rows: 5 });
  const text = session.text(false);
  process.kill(pid, 'SIGKILL');
  expect(text).toBe('#'.repeat(20));
});
