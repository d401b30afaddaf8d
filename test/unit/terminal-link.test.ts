import { readlinkSync, statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { ownPidNamespace } from '../../src/os/processes/pid-namespace.ts';
import { HAS_PROC } from '../../src/os/processes/process.ts';
import { linkTo } from '../../src/sessions/view/terminal-link.ts';
import { eventually } from '../support/eventually.ts';
import { Screen } from '../support/screen.ts';

test.runIf(HAS_PROC)("a terminal is not a killed UI's, though no shell has noticed the death yet", async () => {
  const command = ['/bin/sh', '-c', 'sleep 600 & echo "pid $!."; exec sleep 600'];
  const screen = new Screen(command, { cwd: '/', env: { PATH: '/usr/bin:/bin' }, columns: 80, rows: 24 });
  onTestFinished(() => screen.dispose());
  await screen.sees(/pid \d+\./);
  const pid = Number(/\d+/.exec(screen.text));
  const path = readlinkSync(`/proc/${pid}/fd/1`);
  const { dev, ino, rdev } = statSync(path);
  const device = { path, pid, identity: `${dev}/${ino}/${rdev}`, pidNamespace: ownPidNamespace() };
  const link = linkTo(device, undefined, { onBytes() {}, onCaughtUp() {}, onHangUp() {}, onLost() {} });
  onTestFinished(() => link.close());
  await eventually(() => expect(readlinkSync(`/proc/${screen.pty.pid}/exe`)).toMatch(/sleep$/));
  expect(link.isTheUis()).toBe(true);

  process.kill(pid, 'SIGKILL');

  await eventually(() => expect(link.isTheUis()).toBe(false));
});
