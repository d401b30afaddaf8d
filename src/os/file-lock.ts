import { open } from 'node:fs/promises';
import { run } from './run.ts';

// A lock belongs to the open file, so it outlasts the `flock` that took it. The kernel frees it however its holder ends,
// and shows it in every namespace and on a read-only mount. macOS has no such program, and no namespaces either.

/** Locks a file until `fd` is closed, and returns whether that could be done. */
export async function lockFile(fd: number): Promise<boolean> {
  return (await run(['flock', '-xn', '0'], { input: fd })).code === 0;
}

/** Undefined if there is no telling. */
export async function isLocked(path: string): Promise<boolean | undefined> {
  const file = await open(path).catch(() => undefined);
  if (!file) return undefined;
  const { code } = await run(['flock', '-sn', '0'], { input: file.fd });
  await file.close();
  return code === 0 || code === 1 ? code === 1 : undefined;
}
