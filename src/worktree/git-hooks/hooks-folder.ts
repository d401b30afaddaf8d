import { constants } from 'node:fs';
import { access, cp, mkdir, readlink, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { filterAsync } from 'es-toolkit';
import { exists, isWithin, listIfPresent, orAbsent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import { copyTree } from '../../os/bulk-files.ts';
import { type Entry, walk } from '../../os/walk.ts';
import { canPlace } from '../setup/copies.ts';

// A folder of git hooks among a project's files. Its "place" is its path from the top of each checkout.

/** The place of the folder that core.hooksPath names, unless it is one that all checkouts share. */
export function hooksPlace({ root, commonDir, bare }: Project, hooksPath: string): string | undefined {
  const folder = resolve(root, hooksPath);
  const isGits = bare ? isAbsolute(hooksPath) : isWithin(folder, commonDir);
  return isWithin(folder, root) && folder !== root && !isGits ? relative(root, folder) : undefined;
}

function allows(path: string, mode = constants.R_OK): Promise<boolean> {
  return access(path, mode).then(
    () => true,
    () => false,
  );
}

export async function hooksIn(folder: string): Promise<string[]> {
  const names = (await listIfPresent(folder)).filter((name) => !name.endsWith('.sample'));
  return filterAsync(names, (name) => allows(join(folder, name), constants.X_OK));
}

/** Husky's `_` holds only stubs, which run the scripts in the folder above. */
export function withScripts(place: string): string {
  return basename(place) === '_' && dirname(place) !== '.' ? dirname(place) : place;
}

/** A checkout's folder, unless it lacks one or has only a link out. */
async function ownFolder(checkout: string, place: string): Promise<string | undefined> {
  const real = await orAbsent(realpath(join(checkout, place)));
  return real && isWithin(real, checkout) ? real : undefined;
}

async function filesLackedBy(own: string | undefined, main: string): Promise<Entry[]> {
  const lacked: Entry[] = [];
  for await (const entry of walk((await orAbsent(realpath(main))) ?? main, ''))
    if (!entry.stats.isDirectory() && !(own && (await exists(join(own, entry.path))))) lacked.push(entry);
  return lacked;
}

/** Whether a checkout has a version of every hook of the main checkout's, and of every file beside them. */
export async function hasAllHooks({ root }: Project, checkout: string, place: string): Promise<boolean> {
  const top = withScripts(place);
  return (await filesLackedBy(await ownFolder(checkout, top), join(root, top))).length === 0;
}

/** A link stays one if it can lead to the checkout's own file. */
async function bringIn(main: string, overlay: string, { path, stats }: Entry): Promise<void> {
  const [from, to] = [join(main, path), join(overlay, path)];
  const target = stats.isSymbolicLink() ? await readlink(from) : undefined;
  if (!(await canPlace(overlay, path)) || !(await allows(from))) return;
  if (target && !isAbsolute(target) && (await allows(resolve(dirname(to), target)))) await symlink(target, to);
  else await cp(from, to, { recursive: true, dereference: true });
}

/**
 * Lends a folder with a checkout's hooks, and copies of those that only the main checkout has. It lies beside their
 * usual place, so that `..` leads where they expect.
 */
export async function withAllHooks<T>(
  project: Project,
  checkout: string,
  place: string,
  use: (folder: string) => Promise<T>,
): Promise<T> {
  const top = withScripts(place);
  const [own, main] = [await ownFolder(checkout, top), join(project.root, top)];
  const lacked = await filesLackedBy(own, main);
  if (lacked.length === 0) return use(join(checkout, place));
  const name = `${top}-${newId()}`;
  // The folder above may be linked to the main checkout's on purpose, as .claude is.
  if (!(await canPlace(checkout, name))) return use(join(project.root, place));
  const overlay = join(checkout, name);
  try {
    await (own ? copyTree(own, overlay) : mkdir(overlay));
    await rm(join(overlay, '.gitignore'), { force: true });
    await writeFile(join(overlay, '.gitignore'), '*\n');
    for (const entry of lacked) await bringIn(main, overlay, entry);
    return await use(join(overlay, relative(top, place)));
  } finally {
    await rm(overlay, { recursive: true, force: true });
  }
}
