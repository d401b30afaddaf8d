import { readlinkSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isWithin } from '../base/files.ts';
import { isAgentFile } from '../base/known-agents.ts';
import { type FollowOptions, follow, type Route, Unresolvable } from './disk.ts';
import { type IsolatedPaths, isForeign, nameOf, type Owner, ownerOf } from './project-paths.ts';
import type { Denial } from './tool-call.ts';

/** The link of Spinney's by which a route leaves the worktree, if it is still as Spinney made it. */
function ourLinkOn({ links }: Route, project: IsolatedPaths): string | undefined {
  // Links above the repository, such as /tmp on macOS, only give it another name.
  const first = links.find((link) => ownerOf(link, project).kind !== 'outside');
  const entry = first && relative(project.own.path, first);
  if (!entry || !project.own.links.includes(entry)) return undefined;
  return resolve(dirname(first), readlinkSync(first)) === join(project.root, entry) ? entry : undefined;
}

function whereInstead({ end, links }: Route, owner: Owner, { own, secondWorktree }: IsolatedPaths): string {
  const home = secondWorktree ?? own.path;
  if (owner.kind === 'git') return `Use git commands for that, and write files only under ${home}.`;
  const twin = join(home, relative(owner.top, end));
  if (links.some((link) => isWithin(twin, link))) return `Write to a path under ${home} that is not a link.`;
  return `Write to ${twin} instead.`;
}

function judgeRoute(path: string, route: Route, project: IsolatedPaths): Denial | undefined {
  const owner = ownerOf(route.end, project);
  const entry = ourLinkOn(route, project);
  if (entry && !isAgentFile(entry)) {
    const reason = `${path} is a link to the main checkout's ${entry}, which every session shares.`;
    const hint = `To get this worktree its own copy, run this in ${project.own.path}, then write again: spinney unlink ${entry}`;
    return { path, reason, hint };
  }
  if (!isForeign(owner)) return undefined;
  if (entry && owner.kind === 'main' && isWithin(route.end, join(project.root, entry))) return undefined;
  const place = route.end === path ? 'is' : `leads to ${route.end},`;
  const reason = `${path} ${place} in ${nameOf(owner)}, which this session may not change.`;
  return { path, reason, hint: whereInstead(route, owner, project) };
}

/** Why a write to an absolute path must not happen, if there is a reason. */
export function judgeWrite(path: string, project: IsolatedPaths, options?: FollowOptions): Denial | undefined {
  try {
    return judgeRoute(path, follow(path, options), project);
  } catch (error) {
    if (!(error instanceof Unresolvable)) throw error;
    const hint = `Repair that, or write to a plain path under ${project.secondWorktree ?? project.own.path}.`;
    return { path, reason: `${path} cannot be resolved: ${error.message}.`, hint };
  }
}
