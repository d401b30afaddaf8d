import { mkdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { newId } from '../../base/ids.ts';
import { makePipes } from '../../os/named-pipes.ts';
import type { Program } from '../../protocol/terminal-server.ts';

export interface Wiring {
  hasInput?: boolean;
  /** Its stderr goes to its stdout. */
  isJoined?: boolean;
}

export function newPipesFolder(): string {
  return join(tmpdir(), `spinney-task-${newId()}`);
}

/**
 * Gives a program on a pty pipes, whose other ends the terminal server opens. Through the pty its bytes would be altered
 * and its two streams mixed. They are named pipes because node-pty passes on no descriptors, and because
 * `> /dev/stderr` fails on the sockets that Node makes.
 */
export async function withPipes<P extends Program>(
  program: P,
  wiring: Wiring,
  folder: string,
): Promise<P & { pipes: string }> {
  await mkdir(folder, { mode: 0o700 });
  try {
    await makePipes(['stdin', 'stdout', 'stderr'].map((name) => join(folder, name)));
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
  // The folder and the command arrive as arguments, never as shell text.
  return { ...program, command: ['/bin/sh', '-c', scriptFor(wiring), folder, ...program.command], pipes: folder };
}

function scriptFor({ hasInput, isJoined }: Wiring): string {
  const open = `exec 3<${hasInput ? '"$0/stdin"' : '/dev/null'} 4>"$0/stdout" 5>${isJoined ? '&4' : '"$0/stderr"'}`;
  // Once open they need no names, which a server that is killed would leave behind.
  const unname = 'command -p rm -rf -- "$0" 2>/dev/null';
  // By way of cat, since opening /dev/stdin hangs on a named pipe whose writer has finished.
  const start = hasInput ? '{ command -p cat <&3 4>&- 5>&- & } | exec "$@"' : 'exec "$@" <&3';
  return `${open}; ${unname}; ${start} >&4 2>&5 3<&- 4>&- 5>&-`;
}
