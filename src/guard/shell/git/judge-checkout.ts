import { join } from 'node:path';
import { entryAt, realOrGiven } from '../../disk.ts';
import type { Denial } from '../../findings.ts';
import { isForeign, isOurCheckout, nameOf, zoneOf } from '../../owner.ts';
import type { Bounds, Checkout } from '../../project-paths.ts';
import { Options } from '../options.ts';
import { located } from '../state.ts';
import type { GitCall } from './call.ts';
import { asksForHelp, changesCheckout } from './changes.ts';
import { harmToSession } from './destructive.ts';

const LEAVE_IT = 'Leave that to the user, who has "spinney merge" and "spinney discard".';

function isPrunable({ path, admin }: Checkout): boolean {
  return admin !== undefined && !entryAt(join(admin, 'locked')) && !entryAt(join(path, '.git'));
}

function judgeWorktreeCommand({ args, cwd, checkouts }: GitCall, bounds: Bounds): Denial | undefined {
  const options = new Options(args, { valued: '--expire' });
  const [verb, name] = options.operands;
  const all = [bounds.own, ...bounds.others];
  const isOurs = checkouts.length === 0 || checkouts.some((top) => isOurCheckout(top, bounds));
  if (verb === 'prune') {
    const lost = isOurs && !options.has('-n --dry-run') && all.find((each) => each.isSession && isPrunable(each));
    if (!lost) return undefined;
    const hint = 'Run "git worktree repair" in its folder, or leave it to the user.';
    return { reason: `It would make git forget a session's worktree (${lost.path}).`, hint };
  }
  if ((verb !== 'remove' && verb !== 'move') || name === undefined) return undefined;
  const path = realOrGiven(located(name, cwd ?? bounds.own.path) ?? name);
  // Git also knows a worktree by the end of its path.
  const hit = all.find((each) => each.path === path || (isOurs && each.path.endsWith(`/${name}`)));
  if (hit === bounds.own) return { reason: `It would ${verb} this session's own worktree.`, hint: LEAVE_IT };
  // Git itself refuses to remove work unless forced, and this may be a worktree that the agent added for a moment.
  if (!hit || (!hit.isSession && verb === 'remove' && !options.has('-f --force'))) return undefined;
  const hint = hit.isSession ? LEAVE_IT : 'If you added it yourself, run "git worktree remove" without --force.';
  return { reason: `It would ${verb} another worktree (${hit.path}).`, hint };
}

export function judgeGit(call: GitCall, script: string, bounds: Bounds): Denial | undefined {
  const { subcommand, checkouts } = call;
  const { own } = bounds;
  if (asksForHelp(call)) return undefined;
  if (subcommand === 'worktree') return judgeWorktreeCommand(call, bounds);
  const foreign = checkouts.map((top) => zoneOf(top, bounds)).find(isForeign);
  if (foreign && changesCheckout(call)) {
    return {
      reason: `"git ${subcommand}" would change ${nameOf(foreign)}, which this session may not do.`,
      hint: `Run it in ${own.path}. Spinney merges your branch when the user says so.`,
    };
  }
  if (checkouts.length > 0 && !checkouts.includes(own.path)) return undefined;
  const harm = harmToSession(call, { own, script });
  if (!harm || checkouts.length > 0) return harm;
  return { ...harm, hint: `${harm.hint} If it is meant for another repository, spell out that folder's path.` };
}
