import { describeBranch, describeCounts } from '../../protocol/describe/results.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { DIM, styled } from '../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { landingMarks } from './landing-marks.ts';
import { columnsFor, type Word, within } from './line.ts';

const COUNT_STYLES: Record<string, Word[1]> = {
  '+': styled('green'),
  '−': styled('red'),
  '↑': styled('cyan'),
  '↓': styled('magenta'),
};
const MAX_TARGET_COLUMNS = 7;
/** A branch keeps this much before any count does. */
const MIN_BRANCH_COLUMNS = 10;

export interface Checkout {
  session: SessionInfo;
  /** Git has not been asked yet, so the session's status says nothing. */
  pending: boolean;
}

function dirtOf({ session: { problem, dirty }, pending }: Checkout): Word[] {
  if (pending) return [['…', DIM]];
  if (problem) return [['unreadable', styled('red')]];
  if (dirty === null) return [['unchecked', DIM]];
  return dirty ? [['±', styled('yellow', 'bold')]] : [];
}

/** A conflict reads "✗ 2" for two other sessions, or "✗ main+1" for its target and one. */
function warningsOf({ conflictsWith, conflictsWithTarget, target, unguarded }: SessionInfo): Word[] {
  const rivals = [conflictsWithTarget && fit(target ?? '', MAX_TARGET_COLUMNS), conflictsWith.length].filter(Boolean);
  const conflicts: Word[] = rivals.length > 0 ? [[`✗ ${rivals.join('+')}`, styled('red')]] : [];
  return unguarded ? [...conflicts, ['unguarded', styled('yellow')]] : conflicts;
}

/** Branches share their start, so that is the part to lose, and at the end of a word where enough is left. */
function fitBranch(branch: string, columns: number): string {
  return fit(branch, columns, 'start').replace(/^…[^-/]*[-/](?=.{8})/, '…');
}

/** It is the session's name after a prefix, and so goes without saying. */
function isNamesake({ branch, name, isolated }: SessionInfo): boolean {
  return isolated && !!branch && (branch === name || [`-${name}`, `/${name}`].some((end) => branch.endsWith(end)));
}

/** As in "⌥ side ± ↑2 +48 −7 ⊠". With `spellsBranch`, even a namesake is written out if there is room. */
export function gitMarks(checkout: Checkout, columns = Number.POSITIVE_INFINITY, spellsBranch = false): Word[] {
  const { session } = checkout;
  const sign: Word = [session.isolated ? '⌥' : '⌂', DIM];
  const dirt = dirtOf(checkout);
  const signs: Word[] = [...(session.locked ? [['⊠', DIM] satisfies Word] : []), ...warningsOf(session)];
  const end = [...signs, ...landingMarks(session, columns + 1 - columnsFor([sign, ...dirt, ...signs]))];
  const room = columns + 1 - columnsFor([sign, ...dirt, ...end]);
  const branch = describeBranch(session);
  const least = isNamesake(session) ? 0 : Math.min(MIN_BRANCH_COLUMNS, widthOf(branch)) + 1;
  const all = (describeCounts(session).match(/\S+/g) ?? []).map((text): Word => [text, COUNT_STYLES[text[0] ?? '']]);
  const counts = within(all, room - least);
  const left = room - columnsFor(counts) - 1;
  const isSaid = isNamesake(session) ? spellsBranch && widthOf(branch) <= left : left > 0;
  return [sign, ...(isSaid ? [[fitBranch(branch, left), DIM] satisfies Word] : []), ...dirt, ...counts, ...end];
}
