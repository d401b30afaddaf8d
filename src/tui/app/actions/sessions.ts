import { compact, upperFirst } from 'es-toolkit';
import { plural } from '../../../base/text.ts';
import { describeRebuild } from '../../../protocol/describe/checkpoints.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { Point } from '../../../protocol/methods/checkpoints.ts';
import { describeEditors, hasEnded, type SessionInfo } from '../../../protocol/sessions.ts';
import { resumeBacklogs } from '../../backlog/actions.ts';
import { confirm, itemsOf } from '../../dialogs/confirm.tsx';
import { lookOf } from '../../widgets/state-look.ts';
import { openNewSession } from '../arrival.ts';
import { interruptedSessions } from '../state.ts';
import type { Ui } from '../ui.ts';
import { sayNotStarted } from './action.ts';
import { forEachOf, surprisesAmong } from './marked.ts';

const RESUMING = { doing: 'Resuming', done: 'Resumed', verb: 'resume' };
const STARTING = { doing: 'Starting', done: 'Started', verb: 'start' };

/** As it is now, or at a point in its past. `place` is the words for that. */
export async function fork(
  ui: Ui,
  { id: session, name }: SessionInfo,
  at?: { point: Point; place: string },
): Promise<void> {
  const forked = await openNewSession(ui, `Forking ${name}…`, (id) =>
    ui.client.call('fork', { session, id, ...at?.point }),
  );
  ui.say(`Forked ${name}${at ? ` at ${at.place}` : ''} into ${forked.name}.`);
}

function warningOfEditors(sessions: SessionInfo[]): string | undefined {
  const editors = sessions.filter(({ beside, agent, state }) => beside && agent === 'editor' && !hasEnded(state));
  return editors.length > 0 ? describeEditors(editors.map(fullName)) : undefined;
}

export function stop(ui: Ui, session: SessionInfo): void {
  const name = fullName(session);
  const text = 'Its processes end. Its files and commits stay.';
  const warning = warningOfEditors([session]);
  const onYes = (): Promise<unknown> => ui.during(`Stopping ${name}…`, ui.client.call('stop', { session: session.id }));
  if (session.queued) sayNotStarted(ui, session);
  else if (hasEnded(session.state)) ui.say(`${name} is not running.`);
  else confirm(ui, { title: `Stop ${name}?`, warning, text, verb: 'stop', onYes }, session.id);
}

/** A question about those of the marked sessions that a verb applies to. */
function confirmFor(ui: Ui, sessions: SessionInfo[], verb: string, text: string, onYes: () => Promise<unknown>): void {
  const title = `${upperFirst(verb)} ${plural(sessions.length, 'marked session')}?`;
  const items = itemsOf(sessions.map((session) => ({ name: fullName(session), words: lookOf(session).word })));
  confirm(ui, {
    title,
    items,
    warning: compact([warningOfEditors(sessions), ...surprisesAmong(ui.state, sessions)]).join(' '),
    text,
    verb,
    onYes,
  });
}

export function stopMarked(ui: Ui, marked: SessionInfo[]): void {
  const sessions = marked.filter(({ state, queued }) => !queued && !hasEnded(state));
  const hint = `Those are still marked, and ${ui.keyHint('stop')} tries again.`;
  const deed = { doing: 'Stopping', done: 'Stopped', verb: 'stop', hint };
  const onYes = (): Promise<unknown> =>
    forEachOf(ui, sessions, deed, ({ id }) => ui.client.call('stop', { session: id }));
  if (sessions.length === 0) ui.say(`No marked session is running. ${ui.keyHint('markAll')} unmarks all.`);
  else confirmFor(ui, sessions, 'stop', 'Their processes end. Their files and commits stay.', onYes);
}

export function resumeMarked(ui: Ui, marked: SessionInfo[]): void {
  const sessions = marked.filter(({ state, queued }) => queued || hasEnded(state));
  const hint = `Those are still marked, and ${ui.keyHint('resume')} tries again.`;
  const start = ({ id, state, queued }: SessionInfo): Promise<unknown> =>
    ui.client.call(queued ? 'startQueued' : state === 'broken' ? 'rebuild' : 'resume', { session: id });
  const hasTasks = sessions.some(({ queued }) => queued);
  const deed = hasTasks ? STARTING : RESUMING;
  const onYes = (): Promise<unknown> => forEachOf(ui, sessions, { ...deed, hint }, start);
  const text = hasTasks ? 'Each starts now, however many are at work.' : 'Each starts again.';
  const restores = sessions.some(({ state }) => state === 'broken')
    ? ' A broken one gets its worktree back instead.'
    : '';
  if (sessions.length === 0) ui.say(`All marked sessions are running. ${ui.keyHint('markAll')} unmarks them.`);
  else confirmFor(ui, sessions, deed.verb, text + restores, onYes);
}

async function restore(ui: Ui, id: string, name: string): Promise<void> {
  const rebuilding = ui.client.call('rebuild', { session: id });
  await ui.openPane(`Restoring ${name}…`, rebuilding);
  ui.say(describeRebuild(await rebuilding));
}

export async function resume(ui: Ui, { id, name, state }: SessionInfo): Promise<void> {
  if (!hasEnded(state)) return ui.say(`${name} is running. ${ui.keyHint('stop')} stops it.`);
  if (state === 'broken') return restore(ui, id, name);
  await ui.openPane(`Starting ${name}…`, ui.client.call('resume', { session: id }));
}

/** Agents that were in the middle of a turn are told to go on with it. One that fails does not hold up the others. */
export async function resumeInterrupted(ui: Ui): Promise<void> {
  const sessions = interruptedSessions(ui.state);
  const hint = `Go to each and press ${ui.keyHint('resume')} to see what it needs.`;
  const goOn = ({ id }: SessionInfo): Promise<unknown> => ui.client.call('resume', { session: id, continues: true });
  try {
    if (sessions.length > 0) await forEachOf(ui, sessions, { ...RESUMING, hint }, goOn);
  } finally {
    // Only now, or queued tasks would take the places of those that were at work.
    const tasks = await resumeBacklogs(ui);
    if (tasks > 0) ui.say(`The backlog goes on, with ${plural(tasks, 'task')}.`);
    else if (sessions.length === 0) ui.say(`No session was interrupted. ${ui.keyHint('resume')} resumes this one.`);
  }
}

/** Each operation then says for itself that it was cancelled. */
export async function cancel(ui: Ui): Promise<void> {
  const { cancelled } = await ui.client.call('cancel', {});
  if (cancelled === 0)
    ui.say(`Nothing that you started here is under way. ${ui.keyHint('queue')} shows the merge queue.`);
}
