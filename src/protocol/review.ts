/** As `only`: what a session has not committed yet. */
export const UNCOMMITTED = 'uncommitted';
export const DEFAULT_CONTEXT = 3;
export const MAX_CONTEXT = 1_000_000;

/** Two pieces of work that would not merge. */
export interface Clash {
  name: string;
  /** Another session, or with `isTarget` the branch that it merges into. */
  with: string;
  isTarget: boolean;
  files: string[];
}

interface LandingStep {
  name: string;
  target: string;
  /** What it would conflict with when its turn came: its target, and sessions before it. Empty if it lands cleanly. */
  blockedBy: string[];
}

export interface Forecast {
  conflicts: Clash[];
  /** Every session that has work, in the order that lands many of them before any needs resolving. */
  order: LandingStep[];
  /** Sessions of which nothing can be said. */
  unchecked: { name: string; reason: string }[];
}

export function describeClash(clash: Clash): string {
  return `${clash.name} conflicts with ${clash.with}${clash.isTarget ? ', its target' : ''}`;
}

export function describeStep({ target, blockedBy }: LandingStep): string {
  return blockedBy.length === 0 ? `lands cleanly in ${target}` : `needs resolving against ${blockedBy.join(', ')}`;
}
