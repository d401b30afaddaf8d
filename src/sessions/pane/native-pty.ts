// node-pty's own class keeps its descriptor to itself, so only its native part is used. That is why its version is pinned.

import { closeSync, constants, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import { errnoOf, SpinneyError } from '../../base/errors.ts';
import type { Size } from '../../protocol/api.ts';
import type { Program } from '../../protocol/terminal-server.ts';

interface Native {
  fork(
    file: string,
    args: string[],
    env: string[],
    cwd: string,
    ...rest: [columns: number, rows: number, uid: number, gid: number, isUtf8: boolean, macHelper: string, OnExit]
  ): { fd: number; pid: number; pty: string };
  open(columns: number, rows: number): { master: number; slave: number; pty: string };
  resize(fd: number, columns: number, rows: number, width: number, height: number): void;
}

type OnExit = (code: number, signal: number) => void;

const OWN_ID = -1;
const PTY_LIMIT = process.platform === 'darwin' ? 'kern.tty.ptmx_max=999' : 'kernel.pty.max=16384';
export const MORE_PTYS = `Stop some sessions or close some terminals, or raise the limit: sudo sysctl -w ${PTY_LIMIT}`;

// At once, since an upgrade may replace the files.
const load = createRequire(import.meta.url);
const loader = load.resolve('node-pty/lib/utils.js');
const { dir, module: native }: { dir: string; module: Native } = load(loader).loadNativeModule('pty');

export function requireFreePty(): void {
  try {
    closeSync(openSync('/dev/ptmx', constants.O_RDWR | constants.O_NOCTTY));
  } catch (error) {
    // Linux says that a disk is full, and macOS that there is no such device.
    if (!['ENOSPC', 'ENXIO', 'EAGAIN'].includes(errnoOf(error) ?? '')) throw error;
    throw new SpinneyError(
      'no-pty',
      'This machine has run out of ptys, and each running session needs one.',
      MORE_PTYS,
    );
  }
}

/** A pty's master does not block. */
export interface NewPty {
  master: number;
  device: string;
}

/** `onExit` gets the code as a shell would report it. */
export function forkOnPty(
  { command: [file = '', ...args], cwd, env }: Program,
  { columns, rows }: Size,
  onExit: (code: number) => void,
): NewPty & { pid: number } {
  const variables = Object.entries({ ...env, PWD: cwd }).map(([name, value]) => `${name}=${value}`);
  const helper = resolve(dirname(loader), dir, 'spawn-helper');
  const report: OnExit = (code, signal) => onExit(signal ? 128 + signal : code);
  try {
    const { fd, pid, pty } = native.fork(
      file,
      args,
      variables,
      cwd,
      columns,
      rows,
      OWN_ID,
      OWN_ID,
      true,
      helper,
      report,
    );
    return { master: fd, device: pty, pid };
  } catch (error) {
    // node-pty gives no cause.
    requireFreePty();
    throw error;
  }
}

/** A pty that nothing has open yet. */
export function openPty({ columns, rows }: Size): NewPty {
  const { master, slave, pty } = native.open(columns, rows);
  closeSync(slave);
  return { master, device: pty };
}

export function resizePty(master: number, { columns, rows }: Size): void {
  native.resize(master, columns, rows, 0, 0);
}
