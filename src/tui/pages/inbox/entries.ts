// The inbox's list.

import { countHappenings, inInbox, KIND_WORDS } from '../../../protocol/describe/inbox.ts';
import { describeCounts } from '../../../protocol/describe/results.ts';
import { describeTime } from '../../../protocol/describe/time.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { Happening, Need } from '../../../protocol/methods/inbox.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { BOLD, type Colour, DIM, glyphsOf, type Span, spread, styled } from '../../../terminal/cells/spans.ts';
import { fit, padded, widthOf } from '../../../terminal/cells/text.ts';
import type { UiState } from '../../app/state.ts';
import { describeAge } from '../../sidebar/clock.ts';
import { cursorIf } from '../../widgets/cells.tsx';

const KIND_COLUMNS = 13;
const AGE_COLUMNS = 4;

type Kind = keyof typeof KIND_WORDS;

const LOOKS: Record<Kind, [glyph: string, colour: Colour]> = {
  permission: ['!', 'yellow'],
  question: ['!', 'yellow'],
  finished: ['◆', 'magenta'],
  failed: ['✗', 'red'],
  'setup-failed': ['✗', 'red'],
  'merge-failed': ['✗', 'red'],
  'not-started': ['✗', 'red'],
  'checks-failed': ['✗', 'red'],
  review: ['?', 'yellow'],
  merged: ['✓', 'green'],
  closed: ['✗', 'red'],
  landed: ['✓', 'green'],
};

export interface Entry {
  /** A session's next need is another entry. */
  key: string;
  name: string;
  summary: string;
  /** Unset for the entry that tells what the user has missed. */
  session?: SessionInfo & { need: Need };
}

export function entriesIn({ sessions, missed }: UiState): Entry[] {
  const needs = inInbox(sessions).map((session) => {
    const { id, need } = session;
    return { key: `${id} ${need.since}`, name: fullName(session), summary: need.summary, session };
  });
  return missed
    ? [{ key: 'missed', name: 'While you were away', summary: countHappenings(missed.happenings) }, ...needs]
    : needs;
}

export function kindSpan(kind: Kind, columns = 0): Span {
  return [KIND_WORDS[kind].padEnd(columns), styled(LOOKS[kind][1])];
}

function glyphSpan(kind: Kind | undefined): Span {
  return kind ? [`${LOOKS[kind][0]} `, styled(LOOKS[kind][1], 'bold')] : ['≡ ', styled('cyan')];
}

function ageSpan({ session }: Entry): Span {
  const age = session?.offline ? 'offline' : session ? describeAge(session.need.since, Date.now()) : '';
  return [` ${age.padStart(AGE_COLUMNS - 1)} `, session?.offline ? styled('red') : DIM];
}

/** An entry on one line, above the item. */
export function rowOf(entry: Entry, isCurrent: boolean, nameColumns: number, columns: number): Run[] {
  const kind = entry.session?.need.kind;
  const age = ageSpan(entry);
  const name = kind ? padded(entry.name, nameColumns) : entry.name.padEnd(nameColumns + KIND_COLUMNS + 2);
  const lead: Span[] = [cursorIf(isCurrent), glyphSpan(kind), [name, isCurrent ? BOLD : undefined]];
  if (kind) lead.push(['  '], kindSpan(kind, KIND_COLUMNS));
  const room = columns - widthOf([...lead, age].map(([text]) => text).join('')) - 1;
  return spread([...lead, [` ${fit(entry.summary, room)}`, isCurrent ? undefined : DIM]], [age], columns);
}

/** An entry on two lines, beside the item. */
export function cardOf(entry: Entry, isCurrent: boolean, columns: number): Run[][] {
  const kind = entry.session?.need.kind;
  const age = ageSpan(entry);
  const hasRoom = kind && widthOf(entry.name) + KIND_WORDS[kind].length + age[0].length + 5 <= columns;
  const name: Span = [fit(entry.name, columns - age[0].length - 3), isCurrent ? BOLD : undefined];
  return [
    spread([cursorIf(isCurrent), glyphSpan(kind), name], hasRoom ? [kindSpan(kind), age] : [age], columns),
    glyphsOf([cursorIf(isCurrent), [`  ${fit(entry.summary, columns - 4)}`, isCurrent ? undefined : DIM]]),
  ];
}

/** Oldest first. */
export function happeningLines(happenings: Happening[], columns: number): Run[][] {
  const widest = (texts: string[]): number => Math.max(...texts.map(widthOf));
  const timeColumns = widest(happenings.map(({ time }) => describeTime(time)));
  const nameColumns = Math.min(Math.floor(columns / 2), widest(happenings.map(fullName)));
  const kindColumns = widest(happenings.map(({ kind }) => KIND_WORDS[kind]));
  return happenings.map((happening) =>
    glyphsOf([
      [`${describeTime(happening.time).padStart(timeColumns)}  `, DIM],
      glyphSpan(happening.kind),
      [`${padded(fullName(happening), nameColumns)}  `, BOLD],
      kindSpan(happening.kind, kindColumns),
      [`  ${fit(happening.summary, columns - timeColumns - nameColumns - kindColumns - 8)}`],
    ]),
  );
}

/** A session that needs nothing yet. */
export function workingRow(session: SessionInfo, columns: number): Run[] {
  const name = fit(fullName(session), columns - 4);
  return glyphsOf([
    [' ● ', styled('green')],
    [name],
    [`  ${fit(session.doing ?? '', columns - widthOf(name) - 6)}`, DIM],
  ]);
}

/** What a session has to show for itself, for a user who may merge it now. */
export function describeWork(session: SessionInfo): Span[] {
  const { isolated, target, conflictsWith, conflictsWithTarget } = session;
  const rivals = [...(conflictsWithTarget ? [target] : []), ...conflictsWith];
  const counts = describeCounts(session) || (session.dirty ? 'uncommitted changes' : 'no changes');
  const clash: Span = [rivals.length > 0 ? ` · conflicts with ${rivals.join(', ')}` : '', styled('red')];
  return isolated && !session.queued && session.dirty !== null
    ? [[`${session.branch ?? 'Its worktree'} → ${target} · ${counts}`, DIM], clash]
    : [];
}
