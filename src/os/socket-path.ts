import { once } from 'node:events';
import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { createConnection } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { errnoOf, SpinneyError, unlessFailing } from '../base/errors.ts';
import { newId } from '../base/ids.ts';

/** macOS allows 104 bytes, and Linux 108. */
const MAX_SOCKET_PATH_BYTES = 100;

function ownUid(): number {
  return process.getuid?.() ?? userInfo().uid;
}

export function privateFolderIn(temporary: string): string {
  return join(temporary, `spinney-${ownUid()}`);
}

/** Not under XDG_RUNTIME_DIR, which is emptied at logout while agents keep running. */
export function newSocketPath(): string {
  const under = (folder: string): string => join(privateFolderIn(folder), `${newId()}.sock`);
  const preferred = under(tmpdir());
  return isAbsolute(preferred) && Buffer.byteLength(preferred) <= MAX_SOCKET_PATH_BYTES ? preferred : under('/tmp');
}

/** The reason why no connection can be made, or `listening`. A sandbox gives EPERM, whatever the path. */
export function probeSocket(path: string): Promise<string | undefined> {
  const socket = createConnection(path);
  return once(socket, 'connect')
    .then(() => 'listening', errnoOf)
    .finally(() => socket.destroy());
}

/** For a server that was killed: its socket, and the files that are named after that. Only our own folder is touched. */
export function removeDeadSocket(path: string): void {
  const folder = dirname(newSocketPath());
  if (dirname(path) !== folder || !path.endsWith('.sock')) return;
  unlessFailing(() => {
    rmSync(path, { force: true });
    for (const name of readdirSync(folder))
      if (name.startsWith(`${basename(path)}.`)) rmSync(join(folder, name), { force: true });
  });
}

/** Whoever can reach the socket can run commands as us. */
export function preparePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === ownUid() && (stats.mode & 0o077) === 0) return;
  throw new SpinneyError(
    'unsafe-socket',
    `${folder} is not a folder that only you can open.`,
    'Remove it, or set TMPDIR to another place.',
  );
}
