import { join } from 'node:path';
import { isWithin } from '../../base/files.ts';
import { entryAt } from '../disk.ts';
import { judgeWrite } from '../judge-write.ts';
import { type IsolatedPaths, isForeign, nameOf, type Owner, ownerOf } from '../project-paths.ts';
import type { Denial } from '../tool-call.ts';
import { visibleIn } from './glob.ts';
import type { Arg } from './state.ts';

const NAME_THEM = 'Name the files or folders to remove. The user ends a session, with "spinney discard".';

/** Whether the paths are all that `*` gives in a folder. A lone entry named outright is not meant as all. */
export function coversAll(paths: string[], folder: string, script: string): boolean {
  const entries = visibleIn(folder);
  const given = new Set(paths);
  return entries.length > (script.includes('*') ? 0 : 1) && entries.every((name) => given.has(join(folder, name)));
}

export function judgeRemovalOfAll(ends: string[], script: string, { own }: IsolatedPaths): Denial | undefined {
  if (!coversAll(ends, own.path, script)) return undefined;
  return { reason: `It would remove everything in this session's worktree (${own.path}).`, hint: NAME_THEM };
}

function foreignPartOf(folder: string, project: IsolatedPaths): Owner | undefined {
  const tops = [project.root, project.commonDir, ...project.others.map(({ path }) => path)];
  const held = tops.find((top) => isWithin(top, folder) && entryAt(top));
  return [ownerOf(folder, project), ownerOf(held ?? folder, project)].find(isForeign);
}

/** `path` is as given, made absolute, and `end` is the entry that goes. `cwd` is where the command runs, resolved. */
export function judgeRemoval(
  { path, end, recursive, cwd }: { path: string; end: string; recursive: boolean; cwd: Arg },
  project: IsolatedPaths,
): Denial | undefined {
  const { own } = project;
  if (recursive && isWithin(own.path, end)) {
    return { reason: `It would remove ${end}, and so this session's worktree with all its work.`, hint: NAME_THEM };
  }
  if (recursive && cwd && isWithin(cwd, end) && ownerOf(cwd, project).kind === 'own') {
    const hint = `If that is meant, remove it by name from ${own.path}.`;
    return { reason: `It would remove ${end}, and so the current folder.`, hint };
  }
  // One shared agent file may go as it may be written, but not a folder of them.
  const owner =
    recursive || judgeWrite(path, project, { keepsLastLink: true }) ? foreignPartOf(end, project) : undefined;
  if (!owner) return undefined;
  const forScratch =
    owner.kind === 'other' ? ' For a worktree that you added yourself, use "git worktree remove".' : '';
  return {
    reason: `Removing ${end} would take from ${nameOf(owner)}, which this session may not change.`,
    hint: `Remove only your own files, under ${own.path}.${forScratch}`,
  };
}
