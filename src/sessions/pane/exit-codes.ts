// Only a program's parent learns its exit code, and a hand-over cannot change the parent. So a server that has handed
// over stays until its own programs have ended, and leaves each one's code in a file. Every build must read these.

import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { unlessFailing } from '../../base/errors.ts';
import { isRunning } from '../../os/processes/process.ts';
import { preparePrivateFolder } from '../../os/socket-path.ts';
import { SOCKET_CHECK_MS } from '../../protocol/connection/claim.ts';

const POLL_MS = 200;
/** For a program whose parent was killed. It is no success, so the session's worktree and pane are kept. */
const UNKNOWN_CODE = 255;
/** How long a parent may take to write a code, before it counts as stuck. */
const PATIENCE_MS = 30_000;

export interface Child {
  pid: number;
  parent: number;
  /** The socket of that parent, and of all its successors. */
  socket: string;
}

/** Named after the socket, so that it is cleared away with that. */
function codeFileOf({ socket, parent, pid }: Child): string {
  return `${socket}.${parent}-${pid}.exit`;
}

export function leaveExitCode(child: Child, code: number): void {
  const codeFile = codeFileOf(child);
  preparePrivateFolder(dirname(codeFile));
  writeFileSync(`${codeFile}.new`, `${code}`);
  renameSync(`${codeFile}.new`, codeFile);
  // A server that lives makes its socket again. If none does, no one will read the code.
  if (!existsSync(child.socket))
    setTimeout(() => existsSync(child.socket) || rmSync(codeFile, { force: true }), 2 * SOCKET_CHECK_MS);
}

/** For a program that an earlier server started. Returns the function that ends the watch. */
export function watchForExit(child: Child, onExit: (code: number) => void): () => void {
  const { pid, parent } = child;
  const codeFile = codeFileOf(child);
  let missedRounds = 0;
  const timer = setInterval(() => {
    if (isRunning(pid)) return;
    // Before the file is read, since a parent writes it and then leaves.
    const isLost = !isRunning(parent) || ++missedRounds > PATIENCE_MS / POLL_MS;
    const code = unlessFailing(() => Number(readFileSync(codeFile, 'utf8')));
    if (code === undefined && !isLost) return;
    clearInterval(timer);
    rmSync(codeFile, { force: true });
    onExit(code ?? UNKNOWN_CODE);
  }, POLL_MS);
  return () => clearInterval(timer);
}
