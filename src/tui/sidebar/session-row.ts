import type { TextProps } from 'ink';
import { describeBranch, describeCounts, describeDirt } from '../../protocol/describe-results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { ACCENT, lookOf } from '../widgets/state-look.ts';
import type { RowForm } from './list.ts';

export type Word = TextProps & { text: string };

/** Words from the left edge and words against the right. */
export interface Line {
  left: Word[];
  right: Word[];
}

interface Row extends RowForm {
  session: SessionInfo;
  number: number;
  focused: boolean;
  /** The sidebar has the keyboard. */
  selected: boolean;
  /** Git has not been asked yet, so the session's status says nothing. */
  pending: boolean;
  marked?: boolean;
  /** How many sessions stand above it. */
  depth?: number;
  /** Its tile is. */
  hidden?: boolean;
  columns: number;
}

const COUNT_COLOURS: Record<string, string> = { '+': 'green', '−': 'red', '↑': ACCENT, '↓': 'magenta' };
const MAX_TARGET_COLUMNS = 7;
const MAX_DEPTH = 3;
const INDENT: Word = { text: '  ' };

const colouredCount = (text: string): Word => ({ text, color: COUNT_COLOURS[text[0] ?? ''] });

function dirtOf({ session, pending }: Row): Word {
  if (pending) return { text: '…', dimColor: true };
  if (session.problem) return { text: 'unreadable', color: 'red' };
  return session.dirty ? { text: 'dirty', color: 'yellow' } : { text: describeDirt(session), dimColor: true };
}

/** As in "✗ 2", for two other sessions, or "✗ main+1", for its target and one. */
function conflictsOf({ conflictsWith, conflictsWithTarget, target }: SessionInfo): Word[] {
  const parts = [conflictsWithTarget && fit(target ?? '', MAX_TARGET_COLUMNS), conflictsWith.length].filter(Boolean);
  return parts.length > 0 ? [{ text: `✗ ${parts.join('+')}`, color: 'red' }] : [];
}

/** Branches share their start, so that is the part to lose, and at the end of a word where enough is left. */
function fitBranch(branch: string, columns: number): string {
  return fit(branch, columns, 'start').replace(/^…[^-/]*[-/](?=.{8})/, '…');
}

/** One session's lines in the sidebar, cut to fit. */
export function linesOf(row: Row): Line[] {
  const { session, number, focused, selected, height, columns, depth = 0 } = row;
  // Two columns are for the focus bar and the gap before the tiles.
  const roomBeside = (...words: Word[]): number =>
    words.reduce((room, { text }) => room - widthOf(text) - 1, columns - 2);
  const look = lookOf(session);
  const stateWord = { text: look.word, color: look.colour };
  const dirt = dirtOf(row);
  const lock: Word[] = session.locked ? [{ text: 'locked', dimColor: true }] : [];
  const exposed: Word[] = session.unguarded ? [{ text: 'unguarded', color: 'yellow' }] : [];
  const warnings = [...exposed, ...conflictsOf(session)];
  const counts = (room: number): Word[] => (fit(describeCounts(session), room).match(/\S+/g) ?? []).map(colouredCount);

  const nameLine = (right: Word[]): Line => {
    const left = [
      { text: `${number}`.padStart(2), dimColor: !focused },
      ...(depth > 0 ? [{ text: `${' '.repeat(Math.min(depth, MAX_DEPTH) - 1)}└`, dimColor: true }] : []),
      { text: look.glyph, color: look.colour },
      ...(row.hidden ? [{ text: '-', dimColor: true }] : []),
      ...(row.marked ? [{ text: '*', color: ACCENT, bold: true }] : []),
    ];
    const text = fit(fullName(session), roomBeside(...left, ...right));
    const name = { text, bold: !row.hidden, inverse: focused && selected };
    return { left: [...left, session.unseen ? { ...name, color: look.colour, underline: true } : name], right };
  };
  const branchLine = (right: Word[]): Line => {
    const left = session.isolated ? [INDENT] : [INDENT, { text: '⌂' }];
    const text = fitBranch(describeBranch(session), roomBeside(...left, ...right));
    return { left: [...left, { text, dimColor: true }], right };
  };

  const task = row.withTask && session.task ? fit(session.task, roomBeside(INDENT)) : '';
  const taskLines: Line[] = task ? [{ left: [INDENT, { text: task, italic: true }], right: [] }] : [];

  // In two lines the glyph alone stands for the state, unless that was interrupted, and "clean" goes without saying.
  if (height === 2)
    return [
      nameLine(session.interrupted ? [stateWord] : dirt.text === 'clean' ? lock : [dirt, ...lock]),
      ...taskLines,
      branchLine([...counts(columns - 14 - widthOf(warnings.map(({ text }) => text).join(' '))), ...warnings]),
    ];
  return [
    nameLine([stateWord]),
    ...taskLines,
    branchLine(warnings),
    { left: [INDENT, dirt, ...counts(roomBeside(INDENT, dirt, ...lock)), ...lock], right: [] },
  ];
}
