import { compact, xor } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../../base/errors.ts';
import { abridged, plural } from '../../../base/text.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { listedSessions } from '../../sidebar/list.ts';
import { focusedSession, sessionWith, type UiState } from '../state.ts';
import type { Ui } from '../ui.ts';
import { type Action, onOwner, onRow } from './action.ts';

/** In the order in which they were marked. */
export function markedSessions(state: UiState): SessionInfo[] {
  return state.marked.flatMap((id) => sessionWith(state, id) ?? []);
}

/** Those of them that have a pane and a place to work. */
export function markedAndStarted(state: UiState): SessionInfo[] {
  return markedSessions(state).filter(({ queued }) => !queued);
}

function sayMarked(ui: Ui): void {
  const { length } = ui.state.marked;
  const verbs = markedAndStarted(ui.state).length > 0 ? 'Merge, send, stop, resume and discard' : 'Start and drop';
  ui.say(`${verbs} now act on the ${length} marked. ${ui.keyHint('markAll')} unmarks all.`);
}

export function mark(ui: Ui, { id, name }: SessionInfo): void {
  ui.update({ marked: xor(ui.state.marked, [id]) });
  if (ui.state.marked.includes(id)) sayMarked(ui);
  else ui.say(`Unmarked ${name}.`);
}

/** The queued tasks if one of them has the focus, and otherwise the sessions. */
export function markAll(ui: Ui): void {
  const isInBacklog = !!focusedSession(ui.state)?.queued;
  const all = listedSessions(ui.state).flatMap(({ id, beside, queued }) =>
    beside || !!queued !== isInBacklog ? [] : id,
  );
  ui.update({ marked: ui.state.marked.length > 0 ? [] : all });
  if (ui.state.marked.length > 0) sayMarked(ui);
  else ui.say('None is marked.');
}

/** Runs `onMany` if any session is marked, and otherwise `onOne`. A page shows one session and hides the marks. */
export function onMarked(
  onMany: (ui: Ui, sessions: SessionInfo[]) => unknown,
  onOne: (ui: Ui, session: SessionInfo) => unknown,
): Action['run'] {
  return (ui, key) => {
    const marked = ui.state.dialog?.kind === 'page' ? [] : markedSessions(ui.state);
    return marked.length > 0 ? onMany(ui, marked) : onRow(onOne)(ui, key);
  };
}

/** For an action that finds the marked sessions by itself, and can do nothing with a queued task. */
export function onStarted(run: (ui: Ui, session: SessionInfo) => unknown): Action['run'] {
  const ofMarked = (ui: Ui): unknown => {
    const [first] = markedAndStarted(ui.state);
    return first ? run(ui, first) : ui.say(`The marked tasks have not started. ${ui.keyHint('markAll')} unmarks them.`);
  };
  return onMarked(ofMarked, (ui) => onOwner(run)(ui, ''));
}

/** What a user who has forgotten the marks would not expect. */
export function surprisesAmong(state: UiState, sessions: SessionInfo[]): string[] {
  const listed = new Set(listedSessions(state).map(({ id }) => id));
  const focused = focusedSession(state);
  const named = (lead: string, some: SessionInfo[]): string | false =>
    some.length > 0 && `${lead}: ${abridged(some.map(fullName), 3).join(', ')}.`;
  const filteredOut = sessions.filter(({ id }) => !listed.has(id));
  const elsewhere = sessions.filter(({ project }) => project !== focused?.project);
  return compact([
    named('Hidden by the filter', filteredOut),
    named('In another project', elsewhere),
    focused && !state.marked.includes(focused.id) && `${fullName(focused)} has the focus, but is not marked.`,
  ]);
}

/** The words for something that is done to several sessions, as in "Stopping", "Stopped" and "stop". */
interface Deed {
  doing: string;
  done: string;
  verb: string;
  /** A sentence for when some have failed. */
  hint: string;
}

/** One that fails does not hold up the others. Those that succeed lose their marks, so a second try is for the rest. */
export async function forEachOf<T>(
  ui: Ui,
  sessions: SessionInfo[],
  { doing, done, verb, hint }: Deed,
  call: (session: SessionInfo) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  const failures: string[] = [];
  const attempt = async (session: SessionInfo): Promise<void> => {
    try {
      results.push(await call(session));
      ui.update({ marked: ui.state.marked.filter((id) => id !== session.id) });
    } catch (error) {
      failures.push(`${fullName(session)}: ${reportOf(error).message}`);
    }
  };
  const all = plural(sessions.length, 'session');
  await ui.during(`${doing} ${all}…`, Promise.all(sessions.map(attempt)));
  if (failures.length > 0)
    throw new SpinneyError('some-failed', `Could not ${verb} ${failures.length} of ${all}.`, hint, failures);
  ui.say(`${done} ${all}.`);
  return results;
}
