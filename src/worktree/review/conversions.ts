// A diff is of files as git stores them. On the disk they may have other line endings, or have been through a filter.

import { join, relative } from 'node:path';
import { groupBy } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import { readText, writeBlob } from '../../git/blobs.ts';
import type { Git } from '../../git/git.ts';
import { entriesAt, NO_SIDE_EFFECTS, setEntries, withScratchIndex } from '../../git/index-file.ts';
import { absentLike, type Entry, isAbsent } from '../../git/trees.ts';
import type { Content, SavedFile } from '../checkpoints/manifest.ts';
import { readFiles } from '../checkpoints/read/file-reader.ts';
import { linesOf } from './hunks.ts';

/** A worktree, with a git that runs there and puts its objects in `folder`. */
export interface Workplace {
  project: Project;
  git: Git;
  folder: string;
}

/** Its very bytes, which are written as a blob. `path` is from where `git` runs. */
export async function readFileAt(git: Git, path: string): Promise<Content> {
  const stats = await statIfPresent(join(git.cwd, path));
  const content = (await readFiles(git, [{ path, stats }], new Map())).contents.get(path);
  if (content) return content;
  throw new SpinneyError('system', `${path} cannot be read.`, 'Check the owner and permissions of that path.');
}

/** What git would store for a file, if it had stored `last` for it before. */
export async function asStored({ project, git }: Workplace, file: SavedFile, last: Entry): Promise<Entry> {
  if (file.kind === 'none' || file.kind === 'folder') return absentLike(last.id);
  return withScratchIndex(project, git, async (index) => {
    await setEntries(index, [[file.path, last]]);
    await index.runOn([...NO_SIDE_EFFECTS, 'update-index', '--add'], [file.path]);
    const [[, entry] = ['', last]] = await entriesAt(index, [file.path], last.id);
    // It may have been committed before the attribute that now converts it.
    return file.kind === 'file' && file.id === last.id ? { ...entry, id: last.id } : entry;
  });
}

/** What git would write to the disk for an entry. */
export async function asCheckedOut(
  { project, git, folder }: Workplace,
  path: string,
  entry: Entry,
): Promise<SavedFile> {
  if (isAbsent(entry)) return { path, kind: 'none' };
  const place = join(folder, newId());
  await withScratchIndex(project, git, async (index) => {
    await setEntries(index, [[path, entry]]);
    await index.run([...NO_SIDE_EFFECTS, 'checkout-index', '--all', `--prefix=${place}/`]);
  });
  return { ...(await readFileAt(git, relative(git.cwd, join(place, path)))), path };
}

/** Gives the lines of `blob` the endings that they have in `model`, and any new line the most common one there. */
export async function withEndingsOf(git: Git, model: string, blob: string): Promise<string> {
  const [was, is] = await Promise.all([readText(git, model), readText(git, blob)]);
  if (!was || !is) return blob;
  const textOf = (line: string): string => line.replace(/\r?\n$/, '\n');
  const lines = linesOf(was);
  const usual = lines.filter((line) => line.endsWith('\r\n')).length * 2 > lines.length ? '\r\n' : '\n';
  const known = new Map(Object.entries(groupBy(lines.reverse(), (line) => ` ${textOf(line)}`)));
  const ended = linesOf(is).map((line) => known.get(` ${textOf(line)}`)?.pop() ?? line.replace(/\r?\n$/, usual));
  return writeBlob(git, Buffer.from(ended.join(''), 'latin1'));
}
