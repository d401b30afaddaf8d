// The second step of making a session: it gets a name, a place and setup, and then its program starts.

import { writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { clamp } from 'es-toolkit';
import { requireProgram, whyPromptWaits } from '../../agents/launch.ts';
import type { AgentChoice } from '../../agents/profiles.ts';
import type { Environment } from '../../base/environment.ts';
import { exists, isWithin, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { printable, shortId } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { describeRemoteBranch } from '../../git/remotes.ts';
import type { Size } from '../../protocol/api.ts';
import { createWorktree, type Fill, rollBackWorktree } from '../../worktree/create/create.ts';
import { numbered } from '../../worktree/create/names.ts';
import { chooseWorktreeDir } from '../../worktree/create/placement.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import { missingHooksFolder } from '../../worktree/doctor/doctor.ts';
import { hasEnvironmentToLoad, worktreeEnvironment } from '../../worktree/environment/environment.ts';
import type { Repository } from '../../worktree/repository.ts';
import { isEnvFile, refreshCopies } from '../../worktree/setup/copies.ts';
import { copyLinkedEnvFiles } from '../../worktree/setup/links.ts';
import { planSetup, type Step } from '../../worktree/setup/plan.ts';
import { ensurePort } from '../../worktree/setup/ports.ts';
import { requireHealthy, updateWorktree } from '../../worktree/store/admin-folder.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import { prepareAgent } from '../agents/prepare.ts';
import { othersSettingUp, prepareDevServer, waitForSetup } from '../beside/dev-server.ts';
import type { Checkpointer } from '../checkpoints/checkpointer.ts';
import type { KeptInstalls } from '../installs/kept-installs.ts';
import type { Notes } from '../panes/notes.ts';
import type { OwnProgram, Prepare } from '../panes/pane.ts';
import type { SetupPane } from '../panes/setup-pane.ts';
import type { Log } from '../process/log.ts';
import type { SharedFiles } from '../project/shared-files.ts';
import { type Caller, type CallerFacts, factsOf } from '../rpc/caller.ts';
import type { Lifecycle } from '../sessions/lifecycle.ts';
import { chooseName } from '../sessions/names.ts';
import { isSplitFor } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import type { NewSession, Sessions } from '../sessions/sessions.ts';
import type { SpareKeeper } from '../spare/keeper.ts';
import type { HeadlessRun } from '../tasks/headless-run.ts';
import { prepareOnHost } from './on-host.ts';
import { paneEnvironment } from './pane-environment.ts';
import { namesFor, placementOf, requireRoom, type SessionPlan } from './plan.ts';
import { type SetupNotes, SetupRun } from './setup.ts';

const MAX_INSTALLS = 4;

/** For a program that runs in `cwd`. Warnings go to the `pane`, and its abort ends the work. */
type LoadEnvironment = (pane?: SetupPane, cwd?: string) => Promise<Environment>;

interface Start {
  size?: Size;
  /** Text for the top of its pane. */
  notice?: string;
  task?: HeadlessRun;
  /** What this changes or notes is known to any server that reclaims the session. */
  beforeStart?(session: Session): void;
  /** It goes again if the session cannot start. */
  newWorktree?: Worktree;
  /** It holds nothing but what git has checked out. */
  isUntouched?: boolean;
  /** For the user, once nothing can refuse the start, and before its setup or its program has printed anything. */
  announcement?: string;
}

type Order = Settings & { start: StartPoint; noSetup?: boolean };

/** Whose session it is, and the name of its task if it is one. */
export function launchNotesOf(session: Session): Notes<{ launch: { caller: CallerFacts; task?: string } }> {
  return session.notes.part('launcher');
}

/** Where a session's program runs. */
export async function workingFolderOf({ root }: Project, session: Session): Promise<string> {
  const top = session.worktree?.path ?? root;
  const below = join(top, session.record.subfolder);
  // A folder that git does not track is missing from a new worktree.
  return isWithin(below, top) && (await statIfPresent(below))?.isDirectory() ? below : top;
}

/** Starts sessions. Call its methods with the lock held. */
export class Launcher {
  private readonly installs = new Queue(clamp(Math.floor(availableParallelism() / 2), 2, MAX_INSTALLS));

  constructor(
    private readonly sessions: Sessions,
    private readonly lifecycle: Lifecycle,
    private readonly shared: SharedFiles,
    private readonly checkpointer: Checkpointer,
    private readonly keptInstalls: KeptInstalls,
    private readonly spares: SpareKeeper,
    private readonly log: Log,
  ) {}

  /** Carries out a plan. `id` is a wish for the session's. */
  async create(caller: Caller, plan: SessionPlan, { id, ...options }: Start & { id?: string } = {}): Promise<Session> {
    const { repository } = caller;
    const { place, settings } = plan;
    const name = await this.chooseNameFor(repository, plan);
    const worktreeId = place.start ? newId() : (place.worktree?.id ?? null);
    const session = this.draft({ ...plan.record, name, worktreeId }, id);
    const order = place.start && { ...settings, ...place };
    const worktree = order && (await this.makeWorktree(repository, session, order, { ...options, fill: order.fill }));
    const made = worktree && (await startIn(repository.project, worktree, order));
    await this.startDraft(caller, session, { ...options, ...made });
    const { record } = session;
    // Setup may yet make that folder.
    const isSetUp = worktree && !isNonGit(worktree) && session.state === 'running';
    const hooks = isSetUp && (await missingHooksFolder(caller.repository.git, worktree.path));
    const warnings = [
      hooks && `${record.name} lacks ${hooks}, so its commits skip your git hooks. See "spinney doctor".`,
      whyPromptWaits(record as AgentChoice, record.prompt ?? undefined),
    ];
    for (const text of warnings) if (text) caller.notify({ level: 'warning', text });
    return session;
  }

  /** `id` is a wish. */
  draft(record: NewSession, id?: string): Session {
    return this.sessions.draft({ ...(id && !this.sessions.isIdInUse(id) && { id }), ...record });
  }

  /** Starts a new session, and only then lets others work on it. */
  async startDraft(caller: Caller, session: Session, start: Start): Promise<Session> {
    try {
      await this.startProgram(caller, session, start);
    } catch (error) {
      await this.sessions.abandon(session);
      if (start.newWorktree) await rollBackWorktree(caller.repository, start.newWorktree);
      throw error;
    }
    await this.sessions.add(session);
    await this.lifecycle.updateGitLock(session);
    if (start.newWorktree) this.spares.noteCreation(caller.repository, start.newWorktree);
    return session;
  }

  /** Starts an ended session again, where it ran before and in the same conversation. A first prompt that it got is not repeated. */
  async restart(caller: Caller, session: Session, start: Pick<Start, 'task'> = {}): Promise<void> {
    requireRoom(this.sessions, await caller.settings());
    await this.sessions.untilPaneEnded(session);
    await this.startProgram(caller, session, start).catch(async (error: unknown) => {
      await session.end(false);
      throw error;
    });
    await this.lifecycle.updateGitLock(session);
    await this.sessions.save();
  }

  /** For a session whose setup an earlier server began. It needs no lock. */
  continueSetup(caller: Caller, session: Session): void {
    const { worktree } = session;
    const stage = session.notes.part<SetupNotes>('setup').get('progress')?.stage;
    // At once, or what the step has done to the shared config would pass for the user's.
    const end = worktree && stage?.kind === 'attempt' ? this.shared.reclaimStep(worktree, stage.sinceMs) : undefined;
    const setUp = this.setupOf(caller, session);
    session.runSetup((pane) => setUp(pane).finally(end));
  }

  private chooseNameFor(repository: Repository, plan: SessionPlan): Promise<string> {
    const { sessions } = this;
    const { settings, place, name } = plan;
    if (!place.start) return chooseName(sessions, repository, name, numbered(place.defaultName));
    // Again, since others may have started while the parent's files were read.
    requireRoom(sessions, settings);
    const others = sessions.all.flatMap((other) => other.record.prompt ?? []);
    return chooseName(sessions, repository, name, namesFor(plan, others), placementOf(plan));
  }

  /** The draft's row and pane are shown meanwhile, and go again if it fails. */
  async makeWorktree(
    repository: Repository,
    session: Session,
    order: Order,
    given: Start & { fill?: Fill },
  ): Promise<Worktree> {
    const { name, worktreeId } = session.record;
    const { source } = order.start;
    const notice = `Making the worktree${source && ` from ${printable(source)}`}…\n`;
    // If the pane cannot be opened, the start of its program will say why.
    const opening = session.open({ size: given.size, notice }).then(
      () => this.sessions.announce(session, order.start.branch?.name ?? order.branchPrefix + name),
      () => {},
    );
    try {
      await given.task?.notes.set('worktree', name);
      const worktree = await createWorktree(repository, { ...order, name, id: worktreeId ?? undefined }, given.fill);
      await opening;
      return worktree;
    } catch (error) {
      await opening.then(() => this.sessions.abandon(session));
      throw error;
    }
  }

  private async startProgram(caller: Caller, session: Session, start: Start): Promise<void> {
    const { size, task, announcement } = start;
    const { repository } = caller;
    const { worktree, record } = session;

    const steps = worktree ? await this.prepareWorktree(caller, session, worktree) : [];
    const announce = (): unknown => announcement && caller.notify({ level: 'info', text: announcement });
    const notice = start.notice && `${start.notice.split('\n').map(printable).join('\n')}\n`;
    session.task = task;
    session.notes.forget();
    start.beforeStart?.(session);
    void launchNotesOf(session).set('launch', { caller: factsOf(caller), task: task?.name });
    void task?.notes.set('session', { id: record.id, startedAt: Date.now() });
    const waits = isSplitFor('dev', record) && othersSettingUp(this.sessions, session).length > 0;
    if (worktree && (steps.length > 0 || waits || (await hasEnvironmentToLoad(repository, worktree)))) {
      void session.notes.part<SetupNotes>('setup').set('steps', steps);
      announce();
      await session.startAfter(this.setupOf(caller, session), { size, notice });
    } else {
      const program = await this.findProgram(caller, session, environmentFor(caller, session));
      await this.checkpointer.beforeWork(session, start.isUntouched);
      announce();
      await session.start(program, { size, notice });
    }
    this.log.info(`${record.name} started`);
  }

  private setupOf(caller: Caller, session: Session): Prepare {
    const { sessions, shared, installs, keptInstalls } = this;
    const { repository } = caller;
    const load = environmentFor(caller, session);
    return async (pane) => {
      try {
        const worktree = session.requireWorktree('set up');
        const notes = session.notes.part<SetupNotes>('setup');
        const environment = (): Promise<Environment> => load(pane);
        const planAgain = async (): Promise<Step[]> => planSetup(repository, worktree, await caller.settings());
        const parts = {
          caller,
          sessions,
          shared,
          installs,
          keptInstalls,
          worktree,
          pane,
          notes,
          environment,
          planAgain,
        };
        await new SetupRun(parts).through(!session.isTask);
        if (isSplitFor('dev', session.record)) await waitForSetup(sessions, session, pane);
        // Only now, since setup may make the folder, the program and a venv.
        const program = await this.findProgram(caller, session, load, pane);
        await this.checkpointer.beforeWork(session);
        return program;
      } catch (error) {
        session.task?.fail(error);
        throw error;
      }
    };
  }

  private async findProgram(
    caller: Caller,
    session: Session,
    load: LoadEnvironment,
    pane?: SetupPane,
  ): Promise<OwnProgram> {
    const { record, task } = session;
    if (record.host) return prepareOnHost(this.log, caller, session, record.host, await load());
    const cwd = await workingFolderOf(caller.repository.project, session);
    const own = isSplitFor('dev', record) ? await prepareDevServer(this.sessions, caller, session) : {};
    const env = { ...(await load(pane, cwd)), ...own };
    await requireProgram(record.command, env, cwd);
    const program = await prepareAgent(this.sessions, this.log, caller, session, { cwd, env });
    return task?.wrap(program) ?? program;
  }

  /** Brings what it has from the main checkout up to date, and returns the slow steps that its setup still needs. */
  private async prepareWorktree(caller: Caller, session: Session, worktree: Worktree): Promise<Step[]> {
    const { repository } = caller;
    await requireHealthy(repository.project, worktree);
    // Setup falls to the session that the worktree was made for.
    const isAlone = this.sessions.inWorktree(worktree.id).every((other) => other === session);
    let steps: Step[] = [];
    if (worktree.pendingSetup && (isAlone || session.record.name === worktree.name)) {
      const settings = await caller.settings();
      if (worktree.pendingSetup === 'all') await requireTrust(repository.project, settings, 'setupCommand');
      steps = await repository.locks.unlocked(() => planSetup(repository, worktree, settings));
      if (steps.length === 0) await updateWorktree(repository, worktree, { pendingSetup: null });
    }
    await ensurePort(repository, worktree);
    if (worktree.links.some(isEnvFile) && (await caller.settings()).envFiles === 'copy')
      await copyLinkedEnvFiles(repository, worktree);
    await refreshCopies(repository, worktree);
    await this.shared.look();
    return steps;
  }
}

/** Works out the environment of a session's programs afresh each time, and shows each warning about it once. */
function environmentFor({ repository, env: callersEnv }: Caller, { worktree, record }: Session): LoadEnvironment {
  const { prompt } = record;
  const adapt = (env: Environment): Promise<Environment> =>
    paneEnvironment(repository.project, env, prompt === null ? {} : { SPINNEY_PROMPT: prompt });
  const warned = new Set<string>();
  return (pane, cwd) => {
    const warn = (line: string): void => {
      if (!warned.has(line)) pane?.print(line, 'warning');
      warned.add(line);
    };
    const order = { adapt, cwd, warn, signal: pane?.signal };
    return worktree ? worktreeEnvironment(repository, worktree, order) : adapt(callersEnv);
  };
}

/** How a session starts in the worktree that has just been made for it. */
async function startIn(project: Project, newWorktree: Worktree, order: Order): Promise<Start> {
  // A client may have resized the pane by now.
  const made = { newWorktree, size: undefined };
  if (newWorktree.hooked) return made;
  const { commit, difference, source } = order.start;
  const detail = [shortId(commit), difference].filter(Boolean).join(', ');
  const isElsewhere = !isWithin(newWorktree.path, order.worktreeDir);
  const why = isElsewhere ? await explainPlace(project, order).catch(() => '') : '';
  const { name, branch, pushesTo } = newWorktree;
  const pushes = pushesTo && pushesTo.branch !== branch ? ` It pushes to ${describeRemoteBranch(pushesTo)}.` : '';
  const announcement = `${name} starts from ${source} (${detail}).${pushes}${why}`;
  return { ...made, isUntouched: !newWorktree.ranHook && !newWorktree.copiedWork, announcement };
}

/** The first time, why worktrees do not lie where they usually do. It joins another notice, since the UI shows one at a time. */
async function explainPlace(project: Project, settings: Settings): Promise<string> {
  const told = join(project.stateDir, 'told-of-place');
  const home = (await exists(told)) ? undefined : await chooseWorktreeDir(project, settings);
  if (!home?.clash) return '';
  // The worktree exists by now, and to say this twice is better than to leave it without a session.
  await writeFile(told, '').catch(() => {});
  return ` Worktrees go in ${home.folder}, because ${home.clash} would trip over them inside the project. To choose the place, set "worktreeDir".`;
}
