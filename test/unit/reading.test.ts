import { spawnSync } from 'node:child_process';
import { constants, readFileSync, writeSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Pane } from '../../src/sessions/pane/pane.ts';
import { Pty } from '../../src/sessions/pane/pty.ts';
import { Utf8Stream } from '../../src/sessions/pane/utf8-stream.ts';
import { eventually } from '../support/eventually.ts';

test('bytes give the same text wherever they are cut, also if another process gets the rest', () => {
  const pieces = fc.array(
    fc.oneof(
      fc.uint8Array(),
      fc.string({ unit: 'binary' }).map((text) => Buffer.from(text)),
    ),
  );
  fc.assert(
    fc.property(pieces, fc.integer({ min: 1, max: 5 }), (given, step) => {
      const bytes = Buffer.concat([...given, Buffer.from('.')]);
      let [text, stream] = ['', new Utf8Stream()];
      for (let at = 0; at < bytes.length; at += step) {
        text += stream.decode(bytes.subarray(at, at + step));
        stream = new Utf8Stream(stream.held);
      }
      expect(text).toBe(bytes.toString());
    }),
  );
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
  const onOutput = (more) => {
    output += more;
  };
  let pty: Pty;
  const exited = new Promise((onExit) => {
    const program = { command, cwd: '/', env: { PATH: '/usr/bin:/bin' } };
    pty = Pty.start(program, { columns: 20, rows: 5 }, { onOutput, onExit, hasFocus: () => false });
  });
  pty.resume();
  await eventually(() => expect(pty.reader.pace).toBe('by-clock'));
  pty.write('k');
  expect(pty.reader.pace).toBe('at-once');
  await eventually(() => expect(pty.reader.pace).toBe('by-clock'));
  process.kill(pty.pid, 'SIGUSR2');
  await exited;
  const [, glyphs, flood, count] = /^(日*)(x*)(\d+)$/.exec(output);
  expect([glyphs.length, flood.length]).toEqual([Number(count), 300_000]);
});

test('what waits for the frame clock is drawn at the width that it was printed for', async () => {
  const session = new Pane('a', {});
  const spin = "setInterval(() => process.stdout.write('\\r' + '#'.repeat(30)), 5)";
  session.start(10, { columns: 40, rows: 5 });
  session.launch({ program: { command: [process.execPath, '-e', spin], cwd: '/', env: {} }, tag: '' });
  const { pid, reader } = session.pty;
  await eventually(() => expect(reader.pace).toBe('by-clock'));
  process.kill(pid, 'SIGSTOP');
  writeSync(session.pty.state.slave, `\r${'#'.repeat(30)}`);
  session.resize({ columns: 20, rows: 5 });
  const text = session.emulator.text(false);
  process.kill(pid, 'SIGKILL');
  expect(text).toBe('#'.repeat(20));
});

test('a pty does not block after a hand-over, though passing it to a child has made it so', ({ skip }) => {
  if (process.platform !== 'linux') skip('it needs /proc');
  const program = { command: ['/bin/cat'], cwd: '/', env: {} };
  const pty = Pty.start(program, { columns: 20, rows: 5 }, { onOutput() {}, onExit() {}, hasFocus: () => false });
  const { master } = pty.pause();
  const flags = () => Number.parseInt(/flags:\s+(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${master}`, 'utf8'))[1], 8);
  // Linux does to a child's stdin what macOS does to every descriptor.
  spawnSync('/bin/true', { stdio: [master] });
  expect(flags() & constants.O_NONBLOCK).toBe(0);
  pty.resume();
  const after = flags();
  pty.abandon();
  expect(after & constants.O_NONBLOCK).toBe(constants.O_NONBLOCK);
});
