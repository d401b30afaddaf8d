// Only a program's parent learns its exit code, and a hand-over cannot change the parent. So a server that has handed
// over stays until its own programs have ended, and leaves each one's code in a file. Every build must read these.

import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { unlessFailing } from '../../base/errors.ts';
import { isRunning } from '../../os/processes/process.ts';
import { preparePrivateFolder } from '../../os/socket-path.ts';

const POLL_MS = 200;
/** For a program whose parent was killed. It is no success, so the session's worktree and pane are kept. */
const UNKNOWN_CODE = 255;
/** How long a parent may take to write a code, before it counts as stuck. */
const PATIENCE_MS = 30_000;

export interface Child {
  pid: number;
  parent: number;
  /** Where that parent leaves the code. */
  codeFile: string;
}

export function leaveExitCode({ codeFile }: Child, code: number): void {
  preparePrivateFolder(dirname(codeFile));
  writeFileSync(`${codeFile}.new`, `${code}`);
  renameSync(`${codeFile}.new`, codeFile);
}

/** For a program that an earlier server started. Returns the function that ends the watch. */
export function watchForExit({ pid, parent, codeFile }: Child, onExit: (code: number) => void): () => void {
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
