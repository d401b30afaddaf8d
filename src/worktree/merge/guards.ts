import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import { splitFields } from '../../git/git.ts';
import { changedFiles } from '../../git/trees.ts';
import { GITLINK_MODE } from '../nested.ts';
import type { Worktree } from '../records.ts';

const MARKER_SIZE = 7;

/** Refuses a result that adds to `onto` what must never land. */
export async function requireFitToLand(git: Git, worktree: Worktree, onto: string, result: string): Promise<void> {
  const [stray, marked] = await Promise.all([
    strayGitlinks(git, onto, result),
    filesWithNewMarkers(git.at(worktree.path), onto, result),
  ]);
  if (stray.length > 0) throw nestedRepository(worktree.name, stray);
  if (marked.length === 0) return;
  throw new SpinneyError(
    'conflict-markers',
    `${worktree.name} has conflict markers left in ${plural(marked.length, 'file')}, so nothing was changed.`,
    'Resolve them, then merge again. A file that is meant to hold some needs "conflict-marker-size=32" in .gitattributes.',
    marked,
  );
}

export function nestedRepository(name: string, paths: string[]): SpinneyError {
  return new SpinneyError(
    'nested-repository',
    `${name} holds a git repository of its own, whose files a merge would leave out.`,
    'Delete its .git to merge those files, or ignore it to leave them out; if it was added, "git rm --cached" it too.',
    paths,
  );
}

/** `git add` records a nested repository as a bare pointer, and unless it is a submodule no one can follow that. */
async function strayGitlinks(git: Git, before: string, after: string): Promise<string[]> {
  const raw = await git.fields(['diff-tree', '-r', '-z', '--diff-filter=AT', before, after]);
  const added = raw.filter((_, index) => index % 2 === 1 && raw[index - 1]?.split(' ')[1] === GITLINK_MODE);
  if (added.length === 0) return [];
  const { stdout } = await git.attempt(['config', '-z', '--blob', `${after}:.gitmodules`, '--get-regexp', '\\.path$']);
  const submodules = splitFields(stdout).map((entry) => entry.slice(entry.indexOf('\n') + 1));
  return added.filter((path) => !submodules.includes(path));
}

/** Once a file is added, git no longer knows that it had a conflict. A line of "=" alone may be a heading's. */
export async function filesWithNewMarkers(git: Git, before: string, after: string): Promise<string[]> {
  // Renames are followed, so that moving a file which always had such lines is not taken for adding them.
  // Without --text, git would pass over a lockfile that has the -diff attribute.
  const search = ['-M', '--text', '--diff-filter=d', `-G^[<>]{${MARKER_SIZE},} `];
  const suspects = await changedFiles(git, before, after, ...search);
  const marked: string[] = [];
  for (const path of suspects) {
    const [, , size] = await git.fields(['check-attr', '-z', 'conflict-marker-size', '--', path]);
    const marker = new RegExp(`^(<{${Number(size) || MARKER_SIZE}}|>{${Number(size) || MARKER_SIZE}}) `, 'gm');
    const countIn = async (tree: string): Promise<number> =>
      (await git.attempt(['cat-file', 'blob', `${tree}:${path}`])).stdout.match(marker)?.length ?? 0;
    if ((await countIn(after)) > (await countIn(before))) marked.push(path);
  }
  return marked;
}
