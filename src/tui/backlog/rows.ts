// The backlog's lines in the sidebar. Each task has one, and a long backlog shows only a part of them.
import { groupBy } from 'es-toolkit';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { DIM, styled } from '../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { columnsFor, type Line, type Word, wordsIn } from '../sidebar/line.ts';
import type { Row } from '../sidebar/session-row.ts';
import { windowOf } from '../widgets/cells.tsx';
import { ACCENTED, lookOf } from '../widgets/state-look.ts';

/** A name keeps this much, however much there is to say of what it waits for. */
const MIN_NAME_COLUMNS = 12;
/** Less of a sentence than this says nothing. */
const MIN_REASON_COLUMNS = 11;

export const placeOf = ({ project, host }: SessionInfo): string => JSON.stringify([project, host]);

/** Each project has one on each machine. */
function backlogsIn(sessions: SessionInfo[]): SessionInfo[][] {
  const tasks = sessions.filter(({ queued }) => queued);
  return Object.values(groupBy(tasks, placeOf));
}

export function backlogOf(sessions: SessionInfo[], task: SessionInfo): SessionInfo[] {
  return sessions.filter((each) => each.queued && placeOf(each) === placeOf(task));
}

export interface Folded {
  sessions: SessionInfo[];
  /** By the first task that is shown of each backlog. */
  headings: Map<SessionInfo, Line>;
}

/** Leaves `count` tasks of each backlog: its first, or those around the focus. */
export function foldBacklogs(listed: SessionInfo[], count: number, focus: string | null): Folded {
  const headings: Folded['headings'] = new Map();
  const shown = new Set<SessionInfo>();
  for (const tasks of backlogsIn(listed)) {
    const at = tasks.findIndex(({ id }) => id === focus);
    const part = tasks.slice(...windowOf(tasks.length, at, count));
    for (const task of part) shown.add(task);
    if (part[0]) headings.set(part[0], headingOf(tasks, part));
  }
  return { sessions: listed.filter((each) => !each.queued || shown.has(each)), headings };
}

function headingOf(tasks: SessionInfo[], part: SessionInfo[]): Line {
  const above = tasks.indexOf(part[0] as SessionInfo);
  const below = tasks.length - above - part.length;
  const stuck = tasks.filter((task) => task.queued?.isStuck && !task.queued.isPaused && !part.includes(task)).length;
  const host = tasks[0]?.host;
  return {
    left: [[`   ⋯ ${tasks.length} queued${host ? ` on ${host}` : ''}`, DIM]],
    right: wordsIn([
      stuck > 0 && [`!${stuck}`, styled('yellow', 'bold')],
      above > 0 && [`▲${above}`, DIM],
      below > 0 && [`▼${below}`, DIM],
    ]),
  };
}

function waitOf(session: SessionInfo, room: number): Word[] {
  const { word, colour } = lookOf(session);
  const { after, reason = '' } = session.queued ?? {};
  if (colour) return [[word, styled(colour)]];
  const spare = room - widthOf(session.name) - 1;
  if (after) return [[fit(`after ${after}`, Math.max(spare, room - MIN_NAME_COLUMNS - 1)), DIM]];
  // As in "for a place".
  const gist = reason.replace(/^Waits |[.:]( .*|$)/g, '');
  return spare >= MIN_REASON_COLUMNS ? [[fit(gist, spare), DIM]] : [];
}

/** Its place in the order stands where a session has its glyph. It has no number until it starts. */
export function queuedLine({ session, focused, selected, marked, columns }: Row): Line {
  const lead = wordsIn([
    [`${session.queued?.position}.`.padStart(4), focused ? ACCENTED : DIM],
    marked && ['*', ACCENTED],
  ]);
  const room = columns - columnsFor(lead);
  const right = waitOf(session, room);
  const name = fit(session.name, room - columnsFor(right));
  return { left: [...lead, [name, focused && selected ? styled(null, 'inverse') : undefined]], right };
}
