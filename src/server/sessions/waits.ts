import { pick } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { AGENT_STATES, hasEnded, hasFinished, type Progress, type SessionState } from '../../protocol/sessions.ts';
import { agentOf } from '../agents/conversation.ts';
import type { QueuedTask } from '../backlog/records.ts';
import { until } from '../process/waiting.ts';
import type { Handler } from '../services.ts';
import type { SessionRecord } from './records.ts';
import type { Sessions } from './sessions.ts';

/** A session that is waited for, or a queued task that is to become one. */
class Awaited {
  private readonly subject: SessionRecord | QueuedTask;
  private known?: SessionRecord;

  constructor(
    private readonly sessions: Sessions,
    nameOrId: string,
  ) {
    const task = sessions.queued.find(nameOrId);
    this.known = task ? undefined : sessions.requireRecord(nameOrId);
    this.subject = task ?? sessions.requireRecord(nameOrId);
  }

  /** Undefined until it has started. */
  get record(): SessionRecord | undefined {
    const { sessions, subject } = this;
    this.known ??= sessions.find(subject.id)?.record ?? sessions.findClosed(subject.id);
    return this.known;
  }

  get progress(): Progress {
    const { sessions, record } = this;
    const { id } = this.subject;
    const session = sessions.find(id);
    if (record) {
      const { name, exitCode, state } = session?.record ?? record;
      return { name, state: session?.state ?? state, exitCode, detail: session?.detail ?? null, removed: !session };
    }
    const removed = !sessions.queued.find(id);
    const { reason = null, problem, isPaused = false } = sessions.queued.standings.get(id) ?? {};
    const detail = removed ? 'It was dropped.' : reason;
    return {
      name: this.subject.name,
      state: 'queued',
      exitCode: null,
      detail,
      removed,
      isStuck: isPaused || !!problem,
    };
  }

  /** A session that was stopped will never exit, so waiting for its exit ends too. A program runs, whatever it is doing. */
  hasReached(wanted: SessionState): boolean {
    const { state } = this.progress;
    const hasProgram = !!this.sessions.find(this.subject.id)?.pid;
    return state === wanted || (wanted === 'running' && hasProgram) || (wanted === 'exited' && hasEnded(state));
  }
}

function requireReachable({ progress: { name, state, removed } }: Awaited, wanted: SessionState): void {
  if (state === 'queued' && removed)
    throw new SpinneyError('ended', `${name} was dropped before it started.`, 'To bring it back: spinney undo');
  if (!removed && (wanted === 'running' || !hasEnded(state))) return;
  const message = `${name} has ${state}, so it will not become ${wanted}.`;
  throw new SpinneyError('ended', message, `Read its last output: spinney capture ${name}`);
}

/** For one that waits for the user in turn. */
function warningAbout({ progress: { name, state, detail, isStuck } }: Awaited): string | undefined {
  if (isStuck) return `${name} has not started. ${detail} See what to do: spinney inbox`;
  return state === 'needs-input' ? `${name} is waiting for an answer. See why: spinney capture ${name}` : undefined;
}

export const wait: Handler<'wait'> = async ({ sessions, checkpointer }, { signal, notify }, params) => {
  const { sessions: names, state, timeoutSeconds } = params;
  const all = names.map((name) => new Awaited(sessions, name));
  const warned = new Set<string>();
  if (AGENT_STATES.some((each) => each === state)) {
    // No refusal, since an agent that is started in the shell may report one.
    const silent = all.filter(
      ({ record, progress }) => record && progress.state === 'running' && agentOf(record).isShell,
    );
    for (const { progress } of silent)
      notify({
        level: 'warning',
        text: `${progress.name} is a shell, which reports no state, so it may never become ${state}.`,
      });
  }
  const waiting = (): Awaited[] => all.filter((each) => !each.hasReached(state));
  const isOver = (): boolean => {
    const left = waiting();
    for (const each of left) requireReachable(each, state);
    for (const text of left.map(warningAbout)) {
      if (!text || warned.has(text)) continue;
      warned.add(text);
      notify({ level: 'warning', text });
    }
    return left.length === 0;
  };
  if (!(await until(sessions, 'change', isOver, { signal, timeoutMs: timeoutSeconds && timeoutSeconds * 1000 }))) {
    const late = waiting().map(({ progress }) => progress.name);
    signal.throwIfAborted();
    const message = `After ${timeoutSeconds} s, still not ${state}: ${late.join(', ')}.`;
    throw new SpinneyError('timeout', message, 'Wait again, or see what it is doing with "spinney capture".');
  }
  const results = all.map(({ progress }) => pick(progress, ['name', 'state', 'exitCode']));
  await checkpointer.brieflySettled(all.map(({ record }) => record?.worktreeId ?? null));
  return { sessions: results };
};

export const waitForTurn: Handler<'waitForTurn'> = async ({ sessions }, { signal }, params) => {
  const all = params.sessions.map((name) => new Awaited(sessions, name));
  const isAtRest = ({ progress: { state, removed, isStuck } }: Awaited): boolean =>
    hasFinished(state) || removed || !!isStuck;
  const isOver = (): boolean => all.filter(isAtRest).length >= (params.any ? 1 : all.length);
  await until(sessions, 'change', isOver, { signal, timeoutMs: params.timeoutSeconds * 1000 });
  return { sessions: all.map(({ progress }) => progress) };
};
