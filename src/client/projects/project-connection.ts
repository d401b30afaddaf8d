import { EventEmitter } from 'node:events';
import { noop } from 'es-toolkit';
import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { exists } from '../../base/files.ts';
import { isRunning } from '../../os/processes/process.ts';
import type { Method, Params, Results } from '../../protocol/api.ts';
import { forgetProject, type KnownProject, keyOf, rememberProject } from '../../protocol/connection/known-projects.ts';
import type { ProjectStatus } from '../../protocol/methods/project.ts';
import { type Client, serverGone } from '../client.ts';
import { connect } from '../connect.ts';
import { Fleet, mayHaveHosts, sshAccess } from '../fleet/fleet.ts';
import { type Place, paramsFor, reportFrom, resultFrom } from '../places.ts';
import { inProject } from './in-project.ts';

/** Its disk may only have been unplugged. */
const FORGET_AFTER_MS = 30 * 24 * 3600_000;
const RECENT_MS = 3 * 24 * 3600_000;
const NOT_THERE = new SpinneyError('moved', 'It has been moved or deleted.', 'If it has moved, run spinney there.');

interface ConnectionEvents {
  /** Of `status`. */
  change: [];
  /** A new connection, which nothing has used yet. */
  connected: [client: Client];
}

/** The connection to one of the user's other projects, with its hosts. It is made when it is needed. */
export class ProjectConnection extends EventEmitter<ConnectionEvents> {
  readonly key: string;
  readonly root: string;
  readonly place: Place;
  /** It is no longer there, and the user has been told so before. */
  isGone = false;
  /** Another UI has been used there since ours was. */
  isOvertaken = false;
  /** Runs on each new connection, before anyone else gets it. */
  greet?: (client: Client) => Promise<void>;
  private state: ProjectStatus['state'] = 'unused';
  private detail: string | null = null;
  private latest?: Client;
  private attempt?: Promise<Client>;
  private readonly closer = new AbortController();

  constructor(
    public known: KnownProject,
    readonly name: string,
    readonly env: NodeJS.ProcessEnv,
    /** What its servers, and the programs that we start there, get in place of `env`. */
    private readonly environment: () => Promise<NodeJS.ProcessEnv>,
  ) {
    super();
    this.key = keyOf(known.project);
    this.root = known.project.root;
    this.place = inProject(this.key, this.root, name);
  }

  /** While it is connected. */
  get client(): Client | undefined {
    return this.latest?.isOpen ? this.latest : undefined;
  }

  get closed(): AbortSignal {
    return this.closer.signal;
  }

  get status(): ProjectStatus {
    const { known, root, name, state, detail } = this;
    return { root, name, branch: null, hasGit: known.project.hasGit, state, detail };
  }

  /** It has had a merge or a discard in the last few days, and can be asked about it. */
  get isRecent(): boolean {
    return !this.isGone && this.state !== 'offline' && Date.now() - Date.parse(this.known.lastChange ?? '') < RECENT_MS;
  }

  /** Whether it may have sessions. If they have gone with their folder, it goes offline, but only the first time. */
  async isInUse(): Promise<boolean> {
    const { known, env } = this;
    const { project, hasSessions, pid, missedAt } = known;
    const isThere = await exists(project.stateDir);
    // A repository that is moved keeps its server, and its agents.
    const isMissed = !isThere && hasSessions && (!missedAt || isRunning(pid));
    this.isGone = !isThere && !isMissed;
    if (isThere) return hasSessions || mayHaveHosts(project);
    if (isMissed) this.leave(`${NOT_THERE.message} ${NOT_THERE.hint}`);
    if (!hasSessions || (missedAt && Date.now() - missedAt > FORGET_AFTER_MS))
      await forgetProject(project, env).catch(noop);
    else if (!missedAt) await rememberProject({ ...known, missedAt: Date.now() }, env).catch(noop);
    return false;
  }

  /** Makes one attempt, or joins the one under way. It starts the project's server if need be. */
  async connect(): Promise<Client> {
    if (this.client) return this.client;
    this.attempt ??= this.dial().finally(() => {
      this.attempt = undefined;
    });
    return this.attempt;
  }

  async call<M extends Method>(method: M, params: Params<M>, host?: string | null): Promise<Results[M]> {
    // The folder in which we were started means nothing there.
    const { subfolder: _, ...own } = paramsFor(this.place, params) as { subfolder?: string };
    try {
      const client = await this.connect();
      return resultFrom(this.place, method, await client.call(method, own as Params<M>, { host }));
    } catch (error) {
      throw errorFrom(reportFrom(this.place, reportOf(error)));
    }
  }

  /** `why` is shown after the project's name. */
  leave(why: string): void {
    const { client } = this;
    this.latest = undefined;
    client?.close();
    this.report('offline', why);
  }

  close(): void {
    this.closer.abort();
  }

  private async dial(): Promise<Client> {
    const { project } = this.known;
    let client: Client | undefined;
    this.report('connecting', null);
    try {
      // A server would make the folder again.
      if (!(await exists(project.stateDir))) throw NOT_THERE;
      const env = await this.environment();
      const machine = await connect(project, env, { signal: this.closed });
      client = new Fleet(machine, sshAccess(project, env), !!env.SPINNEY_SESSION_ID);
      await this.useClient(client);
      return client;
    } catch (error) {
      client?.close();
      const { message, hint } = reportOf(error);
      if (!this.closed.aborted) this.leave(`${message} ${hint}`);
      throw error;
    }
  }

  private async useClient(client: Client): Promise<void> {
    this.closed.throwIfAborted();
    this.closed.addEventListener('abort', () => client.close());
    const leave = (why: string): unknown => this.latest === client && !this.closed.aborted && this.leave(why);
    client.once('close', (reason) => leave(reason?.message ?? 'Its server has been stopped.'));
    client.once('upgraded', () => leave('It has moved to a newer build. Upgrade Spinney here.'));
    client.on('overtaken', () => {
      this.isOvertaken = true;
    });
    this.emit('connected', client);
    await this.greet?.(client);
    if (!client.isOpen) throw serverGone();
    this.latest = client;
    this.report('online', null);
  }

  private report(state: ProjectStatus['state'], detail: string | null): void {
    Object.assign(this, { state, detail });
    this.emit('change');
  }
}
