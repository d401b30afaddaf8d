import { readlinkSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isAgentFile } from '../base/agent-files.ts';
import { isWithin } from '../base/files.ts';
import type { Denial } from './findings.ts';
import { follow, type Manner, type Route, Unresolvable } from './follow-links.ts';
import { isForeign, nameOf, type Zone, zoneOf } from './owner.ts';
import type { Bounds } from './project-paths.ts';

/** The link of Spinney's by which a route leaves the worktree, if it is still as Spinney made it. */
function ourLinkOn({ links }: Route, bounds: Bounds): string | undefined {
  // Links above the repository, such as /tmp on macOS, only give it another name.
  const first = links.find((link) => zoneOf(link, bounds).kind !== 'outside');
  const entry = first && relative(bounds.own.path, first);
  if (!entry || !bounds.own.links.includes(entry)) return undefined;
  return resolve(dirname(first), readlinkSync(first)) === join(bounds.root, entry) ? entry : undefined;
}

function whereInstead({ end, links }: Route, zone: Zone, { own, scratch }: Bounds): string {
  const home = scratch ?? own.path;
  if (zone.kind === 'git') return `Use git commands for that, and write files only under ${home}.`;
  const twin = join(home, relative(zone.top, end));
  if (links.some((link) => isWithin(twin, link))) return `Write to a path under ${home} that is not a link.`;
  return `Write to ${twin} instead.`;
}

function judgeRoute(path: string, route: Route, bounds: Bounds): Denial | undefined {
  const zone = zoneOf(route.end, bounds);
  const entry = ourLinkOn(route, bounds);
  if (entry && !isAgentFile(entry)) {
    return {
      path,
      reason: `${path} is a link to the main checkout's ${entry}, which every session shares.`,
      hint: `To get this worktree its own copy, run this in ${bounds.own.path}, then write again: spinney unlink ${entry}`,
    };
  }
  if (!isForeign(zone)) return undefined;
  if (entry && zone.kind === 'main' && isWithin(route.end, join(bounds.root, entry))) return undefined;
  const place = route.end === path ? 'is' : `leads to ${route.end},`;
  const reason = `${path} ${place} in ${nameOf(zone)}, which this session may not change.`;
  return { path, reason, hint: whereInstead(route, zone, bounds) };
}

/** Why a write to an absolute path must not happen, if there is a reason. */
export function judgeWrite(path: string, bounds: Bounds, manner?: Manner): Denial | undefined {
  try {
    return judgeRoute(path, follow(path, manner), bounds);
  } catch (error) {
    if (!(error instanceof Unresolvable)) throw error;
    return {
      path,
      reason: `${path} cannot be resolved: ${error.message}.`,
      hint: `Repair that, or write to a plain path under ${bounds.scratch ?? bounds.own.path}.`,
    };
  }
}
