import { constants } from 'node:fs';
import { access, appendFile, mkdir, readFile, realpath, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { exists, isWithin, listIfPresent, orAbsent, readIfPresent } from '../../base/files.ts';
import { folderBeside, type Project } from '../../base/project.ts';
import { replaceFile } from '../../base/state-file.ts';
import { findClashes } from '../doctor/clashes.ts';
import { ignorePatternFor, placeInCheckout } from '../project/init.ts';
import type { Repository } from '../repository.ts';

// What a new worktree is called, and where it goes.

const MAX_NAME_LENGTH = 48;
/** A name made from a prompt stays short enough for the sidebar. */
const MAX_SLUG_LENGTH = 20;
const MAX_SLUG_WORDS = 3;

const WORDS = `amber birch cedar delta ember fern gorse hazel iris juniper kestrel larch maple nettle otter pine quill
  rowan sorrel teal umber vetch willow yarrow`.split(/\s+/);

const FILLER = new Set(
  `a an the to of in on at by for and or with from into that this it is are be so please can could would you i we me
  my our your should want need let lets s`.split(/\s+/),
);

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? [];
}

function slugOf(prompt: string): string {
  const words = wordsOf(prompt.slice(0, 500).normalize()).filter((word) => !FILLER.has(word));
  const kept = words.slice(0, MAX_SLUG_WORDS);
  while (kept.length > 1 && [...kept.join('-')].length > MAX_SLUG_LENGTH) kept.pop();
  return [...kept.join('-')].slice(0, MAX_SLUG_LENGTH).join('');
}

/** A name is a folder, the end of a branch name and a command's argument, and must be safe as each. */
export function requireValidName(name: string): void {
  const wellFormed = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]*$/u.test(name) && !/\.\.|\.$|\.lock$/.test(name);
  if (wellFormed && name !== 'HEAD' && name.length <= MAX_NAME_LENGTH) return;
  const suggestion = wordsOf(name).join('-').slice(0, MAX_NAME_LENGTH) || WORDS[0];
  const hint = `Use up to ${MAX_NAME_LENGTH} letters, digits, dots, dashes and underscores, as in "${suggestion}".`;
  throw new SpinneyError('bad-name', `"${name}" cannot name a session.`, hint);
}

/** `stem`, then `stem-2`, `stem-3` and so on. */
export function* numbered(stem: string): Generator<string, never> {
  yield stem;
  const short = [...stem].slice(0, MAX_NAME_LENGTH - 6).join('');
  for (let number = 2; ; number++) yield `${short}-${number}`;
}

/** Names to try, without end: from the prompt if it has any words, else memorable ones. */
export function* candidateNames(prompt = ''): Generator<string, never> {
  const slug = slugOf(prompt);
  if (slug) yield* numbered(slug);
  yield* WORDS;
  for (let number = 2; ; number++) yield* WORDS.map((word) => `${word}-${number}`);
}

/** macOS file systems tell neither letter case nor Unicode forms apart. */
export function sameName(one: string, other: string): boolean {
  return one.normalize().toLowerCase() === other.normalize().toLowerCase();
}

/** Compose takes only lower-case ASCII, and would otherwise use the name of the folder that holds its file. */
export function composeProjectFor({ root }: Project, name: string, id: string): string {
  const plain = `${basename(root)}-${name}-${id}`.toLowerCase();
  return plain.replace(/[^a-z0-9]+/g, '-').replace(/^-/, '');
}

const COMMENT = "# Spinney's worktrees live here.";
/** A folder that ignores itself needs no change to the user's .gitignore, and tools other than git obey it too. */
const IGNORE_ALL = `${COMMENT}\n*\n`;

export interface WorktreeDirSettings {
  worktreeDir: string;
  /** `worktreeDir` is only the default. */
  mayLieBeside?: boolean;
}

interface WorktreeDir {
  folder: string;
  /** The tool of the project's that has it lie beside the main checkout, if one does. */
  clash?: string;
}

/** Another file system is most often a container's own, which goes with the container, and its work with it. */
async function isUsable({ root }: Project, folder: string): Promise<boolean> {
  const nearest = (await exists(folder)) ? folder : dirname(folder);
  try {
    await access(nearest, constants.W_OK | constants.X_OK);
    const [theirs, ours] = await Promise.all([stat(nearest), stat(root)]);
    return theirs.isDirectory() && theirs.dev === ours.dev && !(await exists(join(folder, '.git')));
  } catch {
    return false;
  }
}

/** Where a new worktree goes. */
export async function chooseWorktreeDir(project: Project, settings: WorktreeDirSettings): Promise<WorktreeDir> {
  const { worktreeDir, mayLieBeside } = settings;
  const inside = mayLieBeside && project.hasGit ? await placeInCheckout(project, worktreeDir) : undefined;
  const [clash] = inside ? await findClashes(project.root, inside) : [];
  const folder = folderBeside(project);
  return clash && (await isUsable(project, folder)) ? { folder, clash: clash.name } : { folder: worktreeDir };
}

function excludeFile({ commonDir }: Project): string {
  return join(commonDir, 'info', 'exclude');
}

/** Our entry in info/exclude. In latin1, so that the user's own lines keep their bytes. */
async function exclusionOf(project: Project, dir: string): Promise<{ ours?: string; text: string }> {
  const inside = await placeInCheckout(project, dir);
  const line = inside && ignorePatternFor(inside);
  const text = (await orAbsent(readFile(excludeFile(project), 'latin1'))) ?? '';
  return { text, ours: line && Buffer.from(`\n${COMMENT}\n${line}\n`).toString('latin1') };
}

/** `git clean -x` and `git stash --all` take the folder's own .gitignore away, and leave the worktrees. */
export async function excludeWorktreeDir(project: Project, dir: string): Promise<void> {
  const { ours, text } = await exclusionOf(project, dir);
  if (!ours || text.includes(ours)) return;
  await mkdir(dirname(excludeFile(project)), { recursive: true });
  await appendFile(excludeFile(project), ours, 'latin1');
}

/** Makes the folder that holds our worktrees, hidden from the main checkout's git. Returns it with links resolved. */
export async function prepareWorktreeDir({ project, git }: Repository, configured: string): Promise<string> {
  const isNew = (await mkdir(configured, { recursive: true })) !== undefined;
  const dir = await realpath(configured);
  const ignoreFile = join(dir, '.gitignore');
  // The project may itself lie in a repository, as a submodule does.
  if (isNew && dir === folderBeside(project)) await writeFile(ignoreFile, IGNORE_ALL);
  if (project.bare || !isWithin(dir, project.root) || isWithin(dir, project.commonDir)) return dir;
  const existing = await readIfPresent(ignoreFile);
  if (existing !== IGNORE_ALL) {
    const inside = `:(literal)${relative(project.root, dir) || '.'}`;
    const visible = await git.fields(['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', inside]);
    // A nested checkout, such as one of our own after `git clean -x`, is listed with a slash.
    if (dir === project.root || visible.some((path) => !path.endsWith('/') && !path.endsWith('/.gitignore'))) {
      const message = `${dir} holds files of the project, so it cannot hold worktrees.`;
      throw new SpinneyError('bad-settings', message, 'Set "worktreeDir" to a folder of its own.');
    }
    // An empty one was cut off by a kill or a full disk, unless the project tracks it to keep the folder.
    const isTruncated = existing === '' && (await git.run(['ls-files', '--', `${inside}/.gitignore`])) === '';
    if (existing === undefined || isTruncated) await writeFile(ignoreFile, IGNORE_ALL);
  }
  await excludeWorktreeDir(project, dir);
  return dir;
}

/** After the last worktree has gone, leaves no trace in the main checkout or beside it. */
export async function tidyWorktreeDir(project: Project, dir: string): Promise<void> {
  if ((await listIfPresent(dir)).some((name) => name !== '.gitignore')) return;
  const { ours, text } = await exclusionOf(project, dir);
  const wasExcluded = ours !== undefined && text.includes(ours);
  if (wasExcluded) await replaceFile(excludeFile(project), Buffer.from(text.replace(ours, ''), 'latin1'), {});
  const ignoreFile = join(dir, '.gitignore');
  if ((await readIfPresent(ignoreFile)) === IGNORE_ALL) await rm(ignoreFile);
  else if (!wasExcluded) return;
  const folders = basename(dirname(dir)) === '.spinney' ? [dir, dirname(dir)] : [dir];
  // Only an empty folder can be removed this way, which is the point.
  for (const folder of folders) await rmdir(folder).catch(() => {});
}
