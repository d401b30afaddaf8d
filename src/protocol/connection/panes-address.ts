import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlessFailing } from '../../base/errors.ts';
import type { PanesAddress } from '../methods/panes.ts';
import { folderIdOf } from './claim.ts';

/** The last two tell a repository that has moved from a copy, whose panes are the original's. */
export type StoredAddress = PanesAddress & { stateDir: string; folderId: string };

/** A project server that leaves with nothing running removes it. */
export function panesAddressFile(stateDir: string): string {
  return join(stateDir, 'terminal-server.json');
}

/** The terminal server that a project last used, which may have gone since. */
export async function readPanesAddress(stateDir: string): Promise<PanesAddress | undefined> {
  const stored = unlessFailing((): StoredAddress => JSON.parse(readFileSync(panesAddressFile(stateDir), 'utf8')));
  if (typeof stored?.socket !== 'string' || typeof stored.key !== 'string') return undefined;
  const isOurs = stored.stateDir === stateDir || stored.folderId === (await folderIdOf(stateDir));
  return isOurs ? { socket: stored.socket, key: stored.key } : undefined;
}
