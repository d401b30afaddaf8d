import { join } from 'node:path';
import { entryAt, realOrGiven } from '../../disk.ts';
import type { Denial } from '../../findings.ts';
import { isForeign, isOurCheckout, nameOf, ownerOf } from '../../owner.ts';
import type { Checkout, IsolatedPaths } from '../../project-paths.ts';
import { Options } from '../options.ts';
import { located } from '../state.ts';
import type { GitCall } from './call.ts';
import { asksForHelp, changesCheckout } from './changes.ts';
import { judgeOwnWorktree } from './destructive.ts';

const LEAVE_IT = 'Leave that to the user, who has "spinney merge" and "spinney discard".';

function isPrunable({ path, admin }: Checkout): boolean {
  return admin !== undefined && !entryAt(join(admin, 'locked')) && !entryAt(join(path, '.git'));
}

function judgeWorktreeCommand({ args, cwd, checkouts }: GitCall, project: IsolatedPaths): Denial | undefined {
  const options = new Options(args, { valued: '--expire' });
  const [verb, name] = options.operands;
  const all = [project.own, ...project.others];
  const isOurs = checkouts.length === 0 || checkouts.some((top) => isOurCheckout(top, project));
  if (verb === 'prune') {
    const lost = isOurs && !options.has('-n --dry-run') && all.find((each) => each.isSession && isPrunable(each));
    if (!lost) return undefined;
    const hint = 'Run "git worktree repair" in its folder, or leave it to the user.';
    return { reason: `It would make git forget a session's worktree (${lost.path}).`, hint };
  }
  if ((verb !== 'remove' && verb !== 'move') || name === undefined) return undefined;
  const path = realOrGiven(located(name, cwd ?? project.own.path) ?? name);
  // Git also knows a worktree by the end of its path.
  const hit = all.find((each) => each.path === path || (isOurs && each.path.endsWith(`/${name}`)));
  if (hit === project.own) return { reason: `It would ${verb} this session's own worktree.`, hint: LEAVE_IT };
  // Git itself refuses to remove work unless forced, and this may be a worktree that the agent added for a moment.
  if (!hit || (!hit.isSession && verb === 'remove' && !options.has('-f --force'))) return undefined;
  const hint = hit.isSession ? LEAVE_IT : 'If you added it yourself, run "git worktree remove" without --force.';
  return { reason: `It would ${verb} another worktree (${hit.path}).`, hint };
}

export function judgeCheckout(call: GitCall, script: string, project: IsolatedPaths): Denial | undefined {
  const { subcommand, checkouts } = call;
  const { own } = project;
  if (asksForHelp(call)) return undefined;
  if (subcommand === 'worktree') return judgeWorktreeCommand(call, project);
  const foreign = checkouts.map((top) => ownerOf(top, project)).find(isForeign);
  if (foreign && changesCheckout(call)) {
    return {
      reason: `"git ${subcommand}" would change ${nameOf(foreign)}, which this session may not do.`,
      hint: `Run it in ${own.path}. Spinney merges your branch when the user says so.`,
    };
  }
  if (checkouts.length > 0 && !checkouts.includes(own.path)) return undefined;
  const harm = judgeOwnWorktree(call, { own, script });
  if (!harm || checkouts.length > 0) return harm;
  return { ...harm, hint: `${harm.hint} If it is meant for another repository, spell out that folder's path.` };
}
