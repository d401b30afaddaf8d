import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import { BACKGROUND_PATIENCE_MS } from './kept-installs.ts';
import type { Sandbox } from './sandbox.ts';

export const SPARE = '.git/spinney/spare/ready/files';

/** What the folder of spares holds. */
export function spares(box: Sandbox): string[] {
  const folder = join(box.repo, '.git/spinney/spare');
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** A file or folder keeps its inode when it is moved, so that tells which worktree the spare has become. */
export function inodeOf(path: string): string {
  const { ino, birthtimeMs } = statSync(path);
  return `${ino} ${birthtimeMs}`;
}

/** Waits until a spare is ready, and returns its inode. */
export function readySpare(box: Sandbox): Promise<string> {
  return eventually(() => {
    expect(spares(box)).toEqual(['ready']);
    return inodeOf(join(box.repo, SPARE));
  }, BACKGROUND_PATIENCE_MS);
}

/** Starts the session "first", after which a spare is made. */
export async function withSpare(box: Sandbox): Promise<string> {
  box.settings({ spare: true });
  await box.idle('first');
  return readySpare(box);
}
