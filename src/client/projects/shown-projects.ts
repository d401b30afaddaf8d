import { type FSWatcher, watch } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { sumBy } from 'es-toolkit';
import { reportOf } from '../../base/errors.ts';
import type { Method, Overview, Params, Results } from '../../protocol/api.ts';
import { knownProjectsFolder } from '../../protocol/connection/known-projects.ts';
import { type Hosted, projectKeyOf, withoutProjectKey } from '../../protocol/host-names.ts';
import type { QueueState } from '../../protocol/methods/landing.ts';
import type { ProjectStatus } from '../../protocol/methods/project.ts';
import type { Race } from '../../protocol/methods/tasks.ts';
import { within } from '../../ssh/timeouts.ts';
import type { CallOptions, Client } from '../client.ts';
import { CombinedQueue } from '../combined-queue.ts';
import { cancelAcross, mergeAcross, newestFirst, oldestFirst } from '../fleet/fan-out.ts';
import { warn } from '../fleet/host-connection.ts';
import { namesIn } from '../places.ts';
import { ViewSettings } from '../view-settings.ts';
import type { ProjectConnection } from './project-connection.ts';
import type { ProjectList } from './project-list.ts';
import { ProjectView } from './project-view.ts';
import { Projects, unknownProject } from './projects.ts';

/** How long a page waits for a project that may have stalled. It is longer than that project waits for its hosts. */
const GATHER_MS = 1500;
/** The projects that answer within this are shown together, so that their sessions are numbered from the top. */
const FIRST_ANSWERS_MS = 1000;

/** All projects, for a UI. It keeps those that are in use connected, and shows them and its own as one. */
export class ShownProjects extends Projects {
  private readonly views = new Map<string, ProjectView>();
  private readonly settings = new ViewSettings(projectKeyOf, withoutProjectKey);
  private readonly queues = new CombinedQueue();
  private readonly races = new Map<string | null, Race[]>();
  private overview?: Overview;
  private isAttached = false;
  private awaitsFirstAnswers = true;
  private watcher?: FSWatcher;

  constructor(
    others: ProjectList,
    protected override readonly own: Client,
    /** The UI was started in no repository, so its own project only stands in for one. */
    private readonly isOutside: boolean,
  ) {
    super(others, own);
    others.on('added', (connection) => this.add(connection)).on('removed', ({ key }) => this.remove(key));
    own.on('sessions', (overview) => {
      this.overview = overview;
      this.announce();
    });
    own.on('queue', (queue) => this.takeQueue(null, queue)).on('races', ({ races }) => this.takeRaces(null, races));
  }

  get isOpen(): boolean {
    return this.own.isOpen;
  }

  override tell<M extends Method>(method: M, params: Params<M>, options?: CallOptions): void {
    const clients = new Map(this.others.all.map(({ key, client }) => [key, client]));
    if (method === 'terminal') for (const connection of this.others.all) connection.isOvertaken = false;
    if (method === 'input') this.views.get(projectKeyOf((params as Params<'input'>).session) ?? '')?.noteKeys();
    super.tell(method, this.settings.share(method, params, clients) ?? params, options);
  }

  override close(): void {
    this.watcher?.close();
    for (const view of this.views.values()) view.dispose();
    super.close();
  }

  protected fanOut(method: Method, params: Params<Method>): Promise<unknown> | undefined {
    const keys = new Set(namesIn(params).map(projectKeyOf));
    if (keys.size > 1 && method === 'mergeAll') return mergeAcross(this, params as Params<'mergeAll'>, this.placeOf);
    if (keys.size > 1 && method === 'cancelQueue') return cancelAcross(this, namesIn(params), this.placeOf);
    if (keys.size > 0) return undefined;
    if (method === 'new' && this.isOutside && !('in' in params)) return Promise.reject(unknownProject());
    if (method === 'attach') return this.attach();
    if (method === 'queue') return this.gatherQueue(params as Params<'queue'>);
    if (method === 'cancelQueue') return this.askAll(method).then(() => this.queues.state);
    if (method === 'cancel') return this.cancelAll(params as Params<'cancel'>);
    if (method === 'history') return this.gatherHistory();
    if (method === 'happenings')
      return this.askAll(method, this.recentProjects).then((answers) => oldestFirst([...answers.values()]));
    return method === 'races' ? this.gatherRaces() : undefined;
  }

  /** A project whose last session has just been merged still has that to tell, and to undo. */
  private get recentProjects(): ProjectConnection[] {
    return this.others.all.filter(({ client, isRecent }) => client || isRecent);
  }

  private readonly placeOf = (id: string): Hosted =>
    this.others.all.find(({ key }) => key === projectKeyOf(id))?.place.mark ?? {};

  private async attach(): Promise<Results['attach']> {
    const [{ layout, ...own }] = await Promise.all([this.own.call('attach', {}), this.followList().catch(this.warnOf)]);
    // An event that came with the answer is newer than it.
    this.overview ??= own;
    const reached = Promise.all([...this.views.values()].map((view) => view.update()));
    const shown = within(FIRST_ANSWERS_MS, reached).then(() => {
      this.awaitsFirstAnswers = false;
      if (this.views.size > 0) this.announce();
    });
    // There is nothing else to show, and the saved focus should be there.
    if (this.isOutside) await shown;
    this.isAttached = true;
    return { ...this.combine(this.overview), layout };
  }

  private async followList(): Promise<void> {
    const folder = knownProjectsFolder(this.others.env);
    const update = async (): Promise<void> => {
      await this.others.reread();
      for (const view of this.views.values()) void view.update();
    };
    await this.others.reread();
    await mkdir(folder, { recursive: true, mode: 0o700 });
    this.watcher = watch(folder, { persistent: false }, () => void update().catch(this.warnOf)).on(
      'error',
      this.warnOf,
    );
  }

  private readonly warnOf = (error: unknown): void =>
    warn(this, `Your other projects may not all be shown: ${reportOf(error).message}`);

  private add(connection: ProjectConnection): void {
    const { key } = connection;
    const view = new ProjectView(connection, (client) => this.settings.replay(key, client));
    view.on('change', () => this.announce()).on('warning', (text) => warn(this, text));
    view.on('queue', (queue) => this.takeQueue(key, queue)).on('races', (races) => this.takeRaces(key, races));
    this.views.set(key, view);
    this.announce();
  }

  private remove(key: string): void {
    this.views.get(key)?.dispose();
    this.views.delete(key);
    this.races.delete(key);
    if (this.queues.byPlace.delete(key)) this.emit('queue', this.queues.state);
    this.announce();
  }

  private announce(): void {
    if (this.isAttached && this.overview) this.emit('sessions', this.combine(this.overview));
  }

  private combine(own: Overview): Overview {
    const views = this.others.all.flatMap(({ key }) => this.views.get(key) ?? []);
    const all = [own, ...(this.awaitsFirstAnswers ? [] : views.map(({ rows }) => rows))];
    const asShown = (status: ProjectStatus): ProjectStatus =>
      this.awaitsFirstAnswers && status.state === 'online' ? { ...status, state: 'connecting' } : status;
    return {
      ...own,
      project: this.isOutside ? { ...own.project, name: '' } : own.project,
      sessions: all.flatMap(({ sessions }) => sessions),
      pending: all.flatMap(({ pending }) => pending),
      projects: views.flatMap(({ status }) => status ?? []).map(asShown),
    };
  }

  private takeQueue(key: string | null, queue: QueueState): void {
    this.queues.set(key, queue);
    this.emit('queue', this.queues.state);
  }

  private takeRaces(key: string | null, races: Race[]): void {
    this.races.set(key, races);
    this.emit('races', { races: [...this.races.values()].flat() });
  }

  /** By key. A project that refuses or is late has no entry, unless it is the only one. */
  private async askAll<M extends Method>(
    method: M,
    others = this.others.all.filter(({ client }) => client),
    params = {} as Params<M>,
  ): Promise<Map<string | null, Results[M]>> {
    const briefly = (answer: Promise<Results[M]>): Promise<Results[M] | undefined> =>
      others.length === 0 ? answer : within(GATHER_MS, answer).catch(() => undefined);
    const asked = [this.own.call(method, params), ...others.map((each) => each.call(method, params))].map(briefly);
    const keys = [null, ...others.map(({ key }) => key)];
    const answers = await Promise.all(asked);
    return new Map(answers.flatMap((answer, index) => (answer ? [[keys[index] ?? null, answer]] : [])));
  }

  private async gatherQueue(params: Params<'queue'>): Promise<QueueState> {
    const own = await this.own.call('queue', params);
    if (!this.queues.byPlace.has(null)) this.queues.set(null, own);
    return this.queues.state;
  }

  private async cancelAll(params: Params<'cancel'>): Promise<Results['cancel']> {
    const answers = await this.askAll('cancel', undefined, params);
    return { cancelled: sumBy([...answers.values()], ({ cancelled }) => cancelled) };
  }

  private async gatherHistory(): Promise<Results['history']> {
    const others = this.recentProjects;
    const answers = await this.askAll('history', others);
    const silent = others.filter(({ key }) => !answers.has(key)).map(({ name }) => name);
    const absent = answers.has(null) ? silent : [this.overview?.project.name, ...silent];
    if (absent.length > 0) warn(this, `What was done in ${absent.join(', ')} is not listed, since it does not answer.`);
    const entries = [...answers.values()].flatMap((answer) => answer.entries);
    return { entries: answers.size > 1 ? newestFirst(entries) : entries };
  }

  private async gatherRaces(): Promise<Results['races']> {
    for (const [key, { races }] of await this.askAll('races')) this.races.set(key, races);
    return { races: [...this.races.values()].flat() };
  }
}
