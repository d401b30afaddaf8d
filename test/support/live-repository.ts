// A server replaces its files at any moment. That breaks a walk over its repository, so these walk again.
import { cpSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually.ts';
import type { Sandbox } from './sandbox.ts';

/** Returns the copy's path. Its server is stopped at the end of the test. */
export async function copyRepository(box: Sandbox): Promise<string> {
  const copy = join(box.folder, 'copy');
  await eventually(() => {
    rmSync(copy, { recursive: true, force: true });
    cpSync(box.repo, copy, { recursive: true, verbatimSymlinks: true });
  });
  box.projects.push(copy);
  return copy;
}

export function deleteRepository(box: Sandbox): Promise<void> {
  return eventually(() => rmSync(box.repo, { recursive: true }));
}

/** The size of the state folder. */
export function kilobytesKept(box: Sandbox): Promise<number> {
  return eventually(() =>
    readdirSync(join(box.repo, '.git/spinney'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .reduce((sum, entry) => sum + statSync(join(entry.parentPath, entry.name)).size / 1024, 0),
  );
}

/** Every path under a repository's `.git`. */
export function gitFolderOf(repo: string): Promise<string[]> {
  return eventually(() => readdirSync(join(repo, '.git'), { recursive: true, encoding: 'utf8' }));
}
