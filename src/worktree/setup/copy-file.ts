import { isUtf8 } from 'node:buffer';
import { chmod, copyFile, lstat, mkdir, readFile, readlink, realpath, symlink, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { asBytes, fromBytes } from '../../base/bytes.ts';
import { exists, isWithin, orAbsent } from '../../base/files.ts';
import { copyTree } from '../../os/bulk-files.ts';
import type { Relocate } from '../environment/relocate.ts';

/** Settings, scripts and a venv's launchers are small. A larger file is data, and is copied as it is. */
const MAX_RELOCATED_BYTES = 1024 * 1024;

/** Copies a file so that where it named the main checkout, it names the worktree. */
export async function copyRelocated(from: string, to: string, relocate: Relocate): Promise<void> {
  const { size, mode } = await lstat(asBytes(from));
  const bytes = size <= MAX_RELOCATED_BYTES ? await readFile(asBytes(from)) : undefined;
  const text = bytes && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : '';
  const relocated = relocate(text);
  // Node's own copy takes only names that are UTF-8.
  if (relocated === text) return from.isWellFormed() ? copyTree(from, to) : copyFile(asBytes(from), asBytes(to));
  await writeFile(asBytes(to), relocated, { mode, flag: 'wx' });
  await chmod(asBytes(to), mode);
}

/** Copies a link of the main checkout's, so that it leads to the same place in the worktree, or outside both. */
export async function copyLink(root: string, path: string, to: string, relocate: Relocate): Promise<void> {
  const target = fromBytes(await readlink(asBytes(join(root, path)), 'buffer'));
  const end = resolve(root, dirname(path), target);
  const staysInside = !isAbsolute(target) && !join(dirname(path), target).startsWith('../') && isWithin(end, root);
  await symlink(asBytes(staysInside ? target : relocate(end)), asBytes(to));
}

/** Makes room for a new entry in a worktree. False if one is there, or a tracked link would lead the write outside. */
export async function canPlace(worktree: string, path: string): Promise<boolean> {
  if (await exists(join(worktree, path))) return false;
  let parent = dirname(join(worktree, path));
  while (!(await exists(parent))) parent = dirname(parent);
  if (!isWithin((await orAbsent(realpath(asBytes(parent)))) ?? '', worktree)) return false;
  return mkdir(asBytes(dirname(join(worktree, path))), { recursive: true }).then(
    () => true,
    () => false,
  );
}
