import { spawnSync } from 'node:child_process';
import { closeSync, constants, fstatSync, openSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { unlessFailing } from '../base/errors.ts';
import { ownPidNamespace } from './processes/pid-namespace.ts';
import { HAS_PROC } from './processes/process.ts';

/** A terminal, as the process that runs on it sees it. */
export interface TerminalDevice {
  path: string;
  /** Tells it from whatever has that path in another container. */
  identity: string;
  pid: number;
  pidNamespace: string;
}

function identityOf({ dev, ino, rdev }: Stats): string {
  return `${dev}/${ino}/${rdev}`;
}

function pathOfInput(): string {
  if (HAS_PROC) return readlinkSync('/proc/self/fd/0');
  return spawnSync('/usr/bin/tty', { stdio: ['inherit', 'pipe', 'ignore'], encoding: 'utf8' }).stdout.trim();
}

/** Undefined unless our input and output are one terminal, which another process could find. */
export function ownTerminal(): TerminalDevice | undefined {
  return unlessFailing(() => {
    const [identity, path, pidNamespace] = [identityOf(fstatSync(0)), pathOfInput(), ownPidNamespace()];
    // That name means another terminal to each process.
    if (!pidNamespace || path === '/dev/tty' || identity !== identityOf(fstatSync(1))) return undefined;
    return { path, identity, pid: process.pid, pidNamespace };
  });
}

/** Returns a descriptor that does not block, unless the terminal or its process is out of our reach. */
export function openTerminal({ path, identity, pidNamespace }: TerminalDevice): number | undefined {
  return unlessFailing(() => {
    // Merely to open some devices has an effect.
    if (pidNamespace !== ownPidNamespace() || identityOf(statSync(path)) !== identity) return undefined;
    const fd = openSync(path, constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
    if (identityOf(fstatSync(fd)) === identity) return fd;
    closeSync(fd);
    return undefined;
  });
}
