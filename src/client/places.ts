// A server knows nothing of hosts or of other projects. A client that reaches several translates what each of them says.
import { mapKeys } from 'es-toolkit';
import type { ErrorReport } from '../base/errors.ts';
import type { Events, Method, Overview, Results } from '../protocol/api.ts';
import type { Hosted } from '../protocol/host-names.ts';
import type { Cause, CheckRun } from '../protocol/methods/checks.ts';
import type { MergeResult, QueueItem, QueueState } from '../protocol/methods/landing.ts';
import type { Race, TaskReport } from '../protocol/methods/tasks.ts';
import type { SessionInfo } from '../protocol/sessions.ts';

/** A host or another project, as a client tells it from the rest. */
export interface Place {
  /** It goes beside each name from there. */
  mark: Hosted;
  /** Has an id say where it is from. */
  qualify(id: string): string;
  /** The reverse. An id from elsewhere stays as it is. */
  bare(id: string): string;
  /** Rewrites the commands that its server suggests, so that they work as typed here. */
  aim(text: string): string;
  /** Has a message say where it is from. */
  quote(text: string): string;
}

/** The parameters that can name one thing in a place. The first that is given says where a call goes. */
const NAMING_PARAMS = ['session', 'in', 'after', 'item', 'name', 'id'] as const;

export function namingParam(params: Record<string, unknown>): { key: string; value: string } | undefined {
  const key = NAMING_PARAMS.find((each) => typeof params[each] === 'string');
  return key && { key, value: params[key] as string };
}

/** Of a call that names several things, which may be in different places. */
export function namesIn(params: object): string[] {
  const { sessions, items } = params as { sessions?: string[]; items?: string[] };
  return sessions ?? items ?? [];
}

/** As that place's server knows them. */
export function paramsFor<P extends object>(place: Place, params: P): P {
  const own = (value: unknown): unknown => (typeof value === 'string' ? place.bare(value) : value);
  const given = params as Record<string, unknown>;
  const sent = { ...given };
  for (const key of NAMING_PARAMS) if (key in given) sent[key] = own(given[key]);
  for (const key of ['sessions', 'items']) if (Array.isArray(given[key])) sent[key] = given[key].map(own);
  if (given.messages) sent.messages = mapKeys(given.messages as Record<string, string>, (_, id) => place.bare(id));
  return sent as P;
}

function textFrom(place: Place, text: string): string {
  return place.quote(place.aim(text));
}

/** The details are files and other programs' words, and stay as they are. */
export function reportFrom(place: Place, report: ErrorReport): ErrorReport {
  const origin = { ...report.origin, ...place.mark };
  return { ...report, message: textFrom(place, report.message), hint: place.aim(report.hint), origin };
}

type Translation<T> = (value: T, place: Place) => T;

const idIn = (place: Place, id: string | null): string | null => id && place.qualify(id);

function each<T extends object>(values: T[], place: Place): T[] {
  return values.map((value) => ({ ...value, ...place.mark }));
}

function identified<T extends { id: string }>(value: T, place: Place): T {
  return { ...value, id: place.qualify(value.id) };
}

function session<T extends SessionInfo>(info: T, place: Place): T {
  const { id, problem } = info;
  const check = info.check && { ...info.check, reason: info.check.reason && place.aim(info.check.reason) };
  const queued = info.queued && { ...info.queued, reason: place.aim(info.queued.reason) };
  return { ...info, ...place.mark, id: place.qualify(id), problem: problem && place.aim(problem), check, queued };
}

function overview<T extends Overview>(all: T, place: Place): T {
  const pending = all.pending.map((id) => place.qualify(id));
  return { ...all, sessions: all.sessions.map((info) => session(info, place)), pending };
}

function undoable<T extends Pick<MergeResult, 'undo'>>(result: T, place: Place): T {
  return { ...result, ...place.mark, undo: idIn(place, result.undo) };
}

const item: Translation<QueueItem> = (turn, place) => ({
  ...turn,
  ...place.mark,
  id: place.qualify(turn.id),
  session: idIn(place, turn.session),
  options: {
    ...turn.options,
    messages: turn.options.messages && mapKeys(turn.options.messages, (_, id) => place.qualify(id)),
  },
  result: turn.result && undoable(turn.result, place),
  error: turn.error && reportFrom(place, turn.error),
});

function queue<T extends Pick<QueueState, 'items'>>(state: T, place: Place): T {
  return { ...state, items: state.items.map((turn) => item(turn, place)) };
}

const cause: Translation<Cause> = (one, place) => ({ ...one, session: place.qualify(one.session) });

const checkRun: Translation<CheckRun> = (run, place) => ({
  ...identified({ ...run, ...place.mark }, place),
  sessions: each(run.sessions, place).map((checked) => ({
    ...checked,
    session: place.qualify(checked.session),
    error: checked.error && reportFrom(place, checked.error),
  })),
  failures: each(run.failures, place).map((failure) => ({
    ...identified(failure, place),
    causes: failure.causes.map((one) => cause(one, place)),
    blamed: failure.blamed && cause(failure.blamed, place),
  })),
  error: run.error && reportFrom(place, run.error),
});

const readyMerges: Translation<Results['readyMerges']> = ({ whenReady }, place) => ({
  whenReady: each(whenReady, place),
});

function task<T extends TaskReport>(report: T, place: Place): T {
  return {
    ...report,
    ...place.mark,
    id: idIn(place, report.id),
    error: report.error && reportFrom(place, report.error),
  };
}

const race: Translation<Race> = (one, place) =>
  identified({ ...one, contenders: one.contenders.map((contender) => task(contender, place)) }, place);

const races: Translation<{ races: Race[] }> = (all, place) => ({ races: all.races.map((one) => race(one, place)) });

/** Any other result just gets its mark, if it has a `name`. */
const RESULTS: { [M in Method]?: Translation<Results[M]> } = {
  new: session,
  editQueued: session,
  moveQueued: session,
  startQueued: session,
  dev: session,
  fork: session,
  adopt: session,
  rename: session,
  stop: session,
  resume: session,
  undo: session,
  rewind: (info, place) => ({
    ...session(info, place),
    rewind: { ...info.rewind, undo: place.qualify(info.rewind.undo) },
  }),
  rebuild: session,
  revert: undoable,
  attach: overview,
  list: ({ sessions }, place) => ({ sessions: sessions.map((info) => session(info, place)) }),
  wait: ({ sessions }, place) => ({ sessions: each(sessions, place) }),
  discard: undoable,
  cleanUp: undoable,
  collect: undoable,
  merge: undoable,
  mergeAll: queue,
  writeMessage: (written, place) => ({ ...written, session: place.qualify(written.session) }),
  queue,
  cancelQueue: queue,
  check: checkRun,
  lastCheck: (view, place) => ({ ...view, run: view.run && checkRun(view.run, place) }),
  withdrawMerge: readyMerges,
  readyMerges,
  history: ({ entries }, place) => ({
    entries: entries.map((entry) => identified({ ...entry, ...place.mark }, place)),
  }),
  conflicts: ({ conflicts, order, unchecked }, place) => ({
    conflicts: each(conflicts, place),
    order: each(order, place),
    unchecked: each(unchecked, place),
  }),
  inboxItem: (found, place) => found && { ...found, ...place.mark, note: found.note && place.aim(found.note) },
  happenings: ({ entries }, place) => ({ entries: each(entries, place) }),
  sweep: ({ items }, place) => ({ items: each(items, place) }),
  doctor: ({ findings }, place) => ({
    findings: findings.map((finding) => ({ ...finding, fix: finding.fix && place.aim(finding.fix) })),
  }),
  run: task,
  swarm: (result, place) => ({
    ...result,
    tasks: result.tasks.map((report) => task(report, place)),
    landings: result.landings?.map((landing) => item(landing, place)) ?? null,
  }),
  race,
  races,
};

/** In any other event, only a `session` is an id. */
const EVENTS: { [E in keyof Events]?: Translation<Events[E]> } = {
  frames: (frames, place) => frames.map((frame) => identified(frame, place)),
  sessions: overview,
  notice: (notice, place) => ({ ...notice, text: textFrom(place, notice.text) }),
  alert: (alert, place) => ({ ...alert, text: textFrom(place, alert.text) }),
  failure: (report, place) => reportFrom(place, report),
  queue,
  queueOutput: (output, place) => ({ ...output, items: output.items.map((id) => place.qualify(id)) }),
  mergeProgress: item,
  prompt: identified,
  promptEnd: identified,
  taskProgress: task,
  races,
};

function has<K extends string>(value: unknown, key: K): value is Record<K, string> {
  return typeof (value as Record<string, unknown> | null | undefined)?.[key] === 'string';
}

export function marked<T>(result: T, place: Place): T {
  return has(result, 'name') ? { ...result, ...place.mark } : result;
}

export function resultFrom<M extends Method>(place: Place, method: M, result: Results[M]): Results[M] {
  return (RESULTS[method] ?? marked)(result, place);
}

export function eventFrom(place: Place, name: string, data: unknown): unknown {
  if (Object.hasOwn(EVENTS, name)) return (EVENTS[name as keyof Events] as Translation<unknown>)(data, place);
  return has(data, 'session') ? { ...data, session: place.qualify(data.session) } : data;
}
