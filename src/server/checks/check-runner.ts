import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isEqual } from 'es-toolkit';
import { type Environment, IN_SETUP } from '../../base/environment.ts';
import type { Project } from '../../base/project.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { treeOf } from '../../git/trees.ts';
import { endProcessTree } from '../../os/processes/end-processes.ts';
import type { Strays } from '../../os/processes/ownership.ts';
import { worktreeEnvironment } from '../../worktree/environment/environment.ts';
import type { HookCheckout, WithHookCheckout } from '../../worktree/git-hooks/git-hooks.ts';
import { ScratchWorktree } from '../../worktree/merge/scratch-worktree.ts';
import type { ProgramResult, Repository, RunProgram } from '../../worktree/repository.ts';
import { outputTail } from '../../worktree/repository.ts';
import { intactLinks } from '../../worktree/setup/links.ts';
import { commandStep, planSetup, type Step } from '../../worktree/setup/plan.ts';
import { ensurePort } from '../../worktree/setup/ports.ts';
import { adminDir } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { type CommandStep, missingInstaller, orderOf } from '../create/setup.ts';
import type { KeptInstalls } from '../installs/kept-installs.ts';
import type { Lock } from '../process/lock.ts';
import type { SharedFiles } from '../project/shared-files.ts';
import { codeOf, requireTrustedCode } from '../project/trusted-code.ts';
import type { Caller } from '../rpc/caller.ts';
import type { PassedChecks } from './passed-checks.ts';
import { NICENESS, programRunner } from './run-program.ts';
import type { ScratchPool } from './scratch-pool.ts';

/** Set for all that runs in the scratch worktree, which is how its daemons are found. */
const SCRATCH_VARIABLE = 'SPINNEY_SCRATCH';

function straysIn({ stateDir }: Project, folder: string): Strays {
  return { variable: `${SCRATCH_VARIABLE}=${stateDir}`, folder };
}

/** Ends a check that outlived a killed server. */
export async function endAbandonedCheck(project: Project): Promise<void> {
  for (const { lastPath = '' } of await ScratchWorktree.all(project))
    await endProcessTree({ strays: straysIn(project, lastPath) });
}

/** Whom a check or a hook runs for. */
export interface CheckJob {
  caller: Caller;
  settings: Settings;
  signal: AbortSignal;
  /** No one waits for it, so it runs at low priority. */
  isBackground?: boolean;
  /** Says what is taking the time, as in "checking". */
  begin?(step: string): void;
  print?(text: string): void;
}

export interface CheckServices {
  lock: Lock;
  shared: SharedFiles;
  scratches: ScratchPool;
  passedChecks: PassedChecks;
  keptInstalls: KeptInstalls;
}

/** With a `setupLabel`, it is that step of setup which ran, and failed. */
export interface Outcome {
  ran: ProgramResult;
  setupLabel?: string;
  /** What an error shows, if that is more than the end of the output. */
  details?: string[];
}

/** A target may fail for a reason that the merged work has mended, such as a missing script. So show how that fails too. */
export function withMergedFailure(ofTarget: Outcome, { ran: merged }: Outcome): Outcome {
  const { ran } = ofTarget;
  if (isEqual(ran.output, merged.output)) return ofTarget;
  const more = ['', 'With the work merged, it fails too:', ...outputTail(merged)];
  return { ...ofTarget, ran: { ...ran, output: [...ran.output, ...more] }, details: [...outputTail(ran), ...more] };
}

export interface Verdict {
  /** Unset if it passed. */
  failure?: Outcome;
  /** It had passed within the hour, so nothing ran. */
  wasKnown?: boolean;
}

type Prepared = { stage: HookCheckout; failure?: Outcome };

/** Refuses code that the user has yet to approve of running. */
export function requireCheckable(
  repository: Repository,
  settings: Settings,
  worktrees: Worktree[],
  isUnasked = false,
): Promise<void> {
  const code = worktrees.map((worktree) => ({ ...codeOf(worktree), setsUp: true, isChecked: true }));
  return requireTrustedCode(repository, settings, code, isUnasked);
}

/** Tries the commits of one or more sessions in a scratch worktree, without the lock. */
export class CheckRunner {
  constructor(
    private readonly services: CheckServices,
    private readonly job: CheckJob,
    /** Those whose code runs. The first one names the branch. */
    private readonly sessions: Worktree[],
  ) {}

  /** A hook may well not need what setup failed to make, so it gets to say. */
  readonly withStage: WithHookCheckout = (draft, use) =>
    this.inScratch(draft.parents[0] ?? '', draft.tree, ({ stage }) => {
      this.job.begin?.('running hooks');
      return use(stage);
    });

  /** Runs shell text on a commit. */
  run(command: string, commit: string): Promise<Outcome> {
    return this.inScratch(commit, commit, async ({ stage, failure }) => {
      if (failure) return failure;
      this.job.begin?.('checking');
      const { cwd } = stage.git;
      const ran = await stage.run(['/bin/sh', '-c', command], cwd);
      // An agent that is sent a path in the scratch worktree would make its fix there.
      const relative = (line: string): string => line.replaceAll(`file://${cwd}/`, '').replaceAll(`${cwd}/`, '');
      return { ran: { ...ran, output: ran.output.map(relative) } };
    });
  }

  /** `run`, unless the command has passed on the same files within the hour. */
  async judge(command: string, commit: string): Promise<Verdict> {
    const { passedChecks } = this.services;
    const { caller, settings } = this.job;
    const tree = await treeOf(caller.repository.git, commit);
    const trial = { tree, command, setupCommand: settings.setupCommand };
    if (await passedChecks.has(trial)) return { wasKnown: true };
    const outcome = await this.run(command, commit);
    if (outcome.ran.exitCode !== 0) return { failure: outcome };
    await passedChecks.add(trial);
    return {};
  }

  private readonly printLine = (line: string): void => this.job.print?.(`${line}\n`);

  private inScratch<T>(head: string, tree: string, use: (prepared: Prepared) => Promise<T>): Promise<T> {
    const { caller, signal } = this.job;
    return this.services.scratches.withSlot(signal, async (slot) => {
      const scratch = await ScratchWorktree.open(caller.repository.project, slot);
      try {
        return await use(await this.prepare(scratch, head, tree));
      } finally {
        await scratch.park(caller.repository.git).catch(() => {});
      }
    });
  }

  private async prepare(scratch: ScratchWorktree, head: string, tree: string): Promise<Prepared> {
    const { caller, settings } = this.job;
    const { repository } = caller;
    const { install, setupCommand, worktreeDir } = settings;
    await requireCheckable(repository, settings, this.sessions);
    await requireTrust(repository.project, settings, 'setupCommand');
    this.job.begin?.('setting up');
    const worktree = await this.services.lock.mutate(repository, () => scratch.ensure(repository, worktreeDir));
    const git = repository.git.at(worktree.path);
    const admin = adminDir(repository.project, worktree);
    const say = (text: string): void => caller.notify({ level: 'info', text });
    const stage = { git, admin, index: join(admin, 'index'), run: this.runnerIn(worktree), say };
    await ensurePort(repository, worktree);

    const hasInstalls = await scratch.show(repository.git, worktree, head, tree, install);
    const steps = await this.shareFiles(worktree);
    if (!hasInstalls) {
      const record = await scratch.watchSetup(git, worktree, install);
      const failure = await this.setUp(steps, worktree);
      if (failure) return { stage, failure };
      await record();
    }
    // It may make anything from any file, so nothing that it made for another commit can be trusted.
    return { stage, failure: await this.setUp(setupCommand ? [commandStep(setupCommand, worktree)] : [], worktree) };
  }

  private environmentIn(scratch: Worktree): Promise<Environment> {
    const { caller, signal } = this.job;
    const own: Environment = {
      ...IN_SETUP,
      [SCRATCH_VARIABLE]: caller.repository.project.stateDir,
      // As for our own git: without its `.git`, the folder would pass for a part of any repository above it.
      GIT_CEILING_DIRECTORIES: join(scratch.path, '..'),
    };
    const order = { signal, warn: this.printLine, adapt: (env: Environment) => ({ ...env, ...own }) };
    return worktreeEnvironment(caller.repository, { ...scratch, branch: this.sessions[0]?.branch ?? '' }, order);
  }

  /** The environment is worked out for each program, since the one before may have made a venv. */
  private runnerIn(scratch: Worktree): RunProgram {
    const { caller, signal, print, isBackground } = this.job;
    const { project } = caller.repository;
    return async (command, cwd, variables) => {
      const env = await this.environmentIn(scratch);
      const strays = straysIn(project, scratch.path);
      const niceness = isBackground ? NICENESS.lowest : undefined;
      const run = programRunner({ env, signal, onOutput: print, strays, niceness });
      return this.services.shared.during(scratch, () => run(command, cwd, variables), this.printLine);
    };
  }

  /** Nothing here is linked: a check could write through a link, and a hook could stage one. Returns the installs. */
  private async shareFiles(worktree: Worktree): Promise<Step[]> {
    const { caller, settings, signal } = this.job;
    const envFiles = settings.envFiles === 'none' ? 'none' : 'copy';
    const steps = await planSetup(caller.repository, worktree, { ...settings, envFiles, setupCommand: undefined });
    for (const link of await intactLinks(worktree)) await rm(join(worktree.path, link));
    for (const step of steps) if (step.kind === 'copy') await step.run(signal);
    return steps;
  }

  private async setUp(steps: Step[], scratch: Worktree): Promise<Outcome | undefined> {
    for (const step of steps) {
      if (step.kind === 'copy') continue;
      if (step.kind === 'install' && (await missingInstaller(step, await this.environmentIn(scratch)))) continue;
      this.printLine(step.label);
      if (step.kind === 'install' && (await this.reuseInstall(step, scratch))) continue;
      const failure = await this.runStep(step, scratch);
      if (failure) return failure;
    }
    return undefined;
  }

  private async runStep({ commands, cwd, env, label }: CommandStep, scratch: Worktree): Promise<Outcome | undefined> {
    for (const command of commands) {
      const ran = await this.runnerIn(scratch)(command, cwd, env);
      if (ran.exitCode !== 0) return { ran, setupLabel: label };
    }
    return undefined;
  }

  /** Returns whether a kept install has served. The ready copy is left for the next session, which someone waits for. */
  private async reuseInstall(step: CommandStep, scratch: Worktree): Promise<boolean> {
    const { keptInstalls } = this.services;
    const { caller, signal } = this.job;
    if (await keptInstalls.isEmpty()) return false;
    const inputs = await keptInstalls.inputsOf(caller, orderOf(step, scratch, await this.environmentIn(scratch)));
    const kept = inputs && (await keptInstalls.find(inputs));
    const installer = { caller, signal, say: this.printLine };
    if (!kept || !(await keptInstalls.place(installer, kept, scratch.path, false))) return false;
    const failure = await this.runStep({ ...step, commands: kept.finish }, scratch);
    if (failure) await keptInstalls.takeBack(installer, kept, scratch.path);
    return !failure;
  }
}
