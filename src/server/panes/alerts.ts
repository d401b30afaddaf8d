import { EventEmitter } from 'node:events';
import { unbound } from '../../base/environment.ts';
import type { Project } from '../../base/project.ts';
import { loadSettings } from '../../config/settings.ts';
import { run } from '../../os/run.ts';
import { isPending } from '../../protocol/describe/ready.ts';
import type { SessionState } from '../../protocol/sessions.ts';
import type { Log } from '../process/log.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** A state that passes sooner than this, as between two queued prompts, is not worth a ring. */
const SETTLE_MS = 400;
const NOTIFY_LIMIT_MS = 30_000;

/** An agent that is idle has a detail only if it has failed, which it may do as it starts. */
function callsForUser(before: SessionState, { state: now, detail }: Session): boolean {
  if (now === 'idle') return before === 'working' || (before === 'running' && detail !== null);
  return now === 'needs-input' || now === 'exited';
}

/** A session or a queued task, and the environment that its user's command runs in. */
interface Subject {
  name: string;
  state: SessionState;
  env?: NodeJS.ProcessEnv;
}

interface AlertEvents {
  alert: [text: string];
  /** It has ended a turn, or exited, whether or not anyone is looking. */
  rest: [session: Session];
}

/** Knows which sessions wait for the user, and says so once when one starts to. */
export class Alerts extends EventEmitter<AlertEvents> {
  /** The session that each client's user is looking at. */
  private readonly looks = new Map<object, string>();

  constructor(
    private readonly project: Project,
    private readonly sessions: Sessions,
    private readonly log: Log,
  ) {
    super();
    this.setMaxListeners(0);
    this.update();
    // First, so that whoever hears of a change finds it marked.
    sessions.prependListener('change', () => this.update());
  }

  look(client: object, id: string | null): void {
    const session = id === null ? undefined : this.sessions.find(id);
    if (session) this.looks.set(client, session.record.id);
    else this.looks.delete(client);
    if (session) this.mark(session, null);
  }

  /** Rings, or notifies as the user's settings say. */
  tell(session: Session, text: string): void {
    this.tellAbout({ name: session.record.name, state: session.state, env: session.launched?.env }, text);
  }

  tellAbout(subject: Subject, text: string): void {
    this.emit('alert', text);
    this.runCommand(subject, text).catch((error: unknown) => this.log.error('notify', error));
  }

  private update(): void {
    for (const session of this.sessions.all) {
      const { state, record, noticed: before } = session;
      if (before?.state === state) continue;
      clearTimeout(before?.alert);
      session.noticed = { state, since: new Date().toISOString() };
      // Being stopped, as at a reboot, does not make finished work seen.
      if (!before || state === 'stopped') continue;
      record.outcome = null;
      if (state !== 'needs-input' && callsForUser(before.state, session)) this.emit('rest', session);
      const isNews = callsForUser(before.state, session) && ![...this.looks.values()].includes(record.id);
      // Whoever waits for a task hears of its end, and a swarm would ring fifty times.
      if (isNews && !(session.task?.isAwaited() && state !== 'needs-input'))
        session.noticed.alert = setTimeout(() => this.alert(session), SETTLE_MS);
      this.mark(session, isNews ? session.noticed.since : null);
    }
  }

  private mark(session: Session, unseenSince: string | null): void {
    if (!unseenSince) session.record.outcome = null;
    if (session.record.unseenSince === unseenSince) return;
    session.record.unseenSince = unseenSince;
    session.emit('change');
  }

  private alert(session: Session): void {
    const { unseenSince, whenReady } = session.record;
    // The user hears instead whether it has landed.
    if (isPending(whenReady) && session.state !== 'needs-input') return;
    if (this.sessions.isOpen(session) && unseenSince) this.tell(session, this.describe(session));
  }

  private describe(session: Session): string {
    const { name, exitCode } = session.record;
    const why = session.detail ? `: ${session.detail}` : '';
    if (session.state === 'needs-input') return `${name} needs you${why}`;
    if (session.state === 'exited') return `${name} exited with ${exitCode}`;
    return why ? `${name} failed${why}` : `${name} has finished`;
  }

  /** Here and not in a client, so that it runs once, and with none attached. */
  private async runCommand({ name, state, env: theirs = process.env }: Subject, text: string): Promise<void> {
    const { project, log } = this;
    const { notify } = await loadSettings(project, theirs);
    if (typeof notify !== 'object') return;
    const about = { SPINNEY_PROJECT: project.root, SPINNEY_SESSION: name, SPINNEY_STATE: state };
    const env = { ...unbound(theirs), ...about, SPINNEY_MESSAGE: text.replaceAll('\0', '') };
    const options = { cwd: project.root, env, ignoresOutput: true, timeoutMs: NOTIFY_LIMIT_MS };
    const { code, failure } = await run(['/bin/sh', '-c', notify.command], options);
    if (failure) throw failure;
    if (code !== 0) log.info(`the notify command ended with ${code ?? null}`);
  }
}
