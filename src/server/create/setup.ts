import { relative } from 'node:path';
import { lowerFirst } from 'es-toolkit';
import { type Environment, IN_SETUP } from '../../base/environment.ts';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Queue } from '../../base/queue.ts';
import { oneLine } from '../../base/text.ts';
import { isInstalled } from '../../os/search-path.ts';
import type { InstallOrder } from '../../worktree/installs/inputs.ts';
import type { Contents, KeptInstall } from '../../worktree/installs/store.ts';
import { protectEnvFiles, relinkEnvFiles } from '../../worktree/setup/links.ts';
import {
  type FilesBefore,
  filesBeforeSetup,
  ignoreNewDependencies,
  recordSetupOutputs,
  untrackedEntries,
} from '../../worktree/setup/outputs.ts';
import type { Step } from '../../worktree/setup/plan.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import type { Installer, KeptInstalls } from '../installs/kept-installs.ts';
import type { Notes } from '../panes/notes.ts';
import type { SetupPane } from '../panes/setup-pane.ts';
import type { SharedFiles } from '../project/shared-files.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** A shell's code for a program that a signal has ended, as when the user presses Ctrl+C, is above this. */
const LAST_OWN_EXIT_CODE = 128;

export type CommandStep = Exclude<Step, { kind: 'copy' }>;
/** A copy that an earlier server planned has lost its function. */
export type PlannedStep =
  CommandStep | (Pick<Step, 'label'> & { kind: 'copy'; run?: (signal: AbortSignal) => Promise<string> });

/** What a step is compared with when it is over. */
interface Before {
  files: FilesBefore;
  untracked?: string[];
  envFiles?: Record<string, string>;
}

/** Each `tag` names a program in the pane, which the next server then waits for and does not start again. */
type Attempt = {
  kind: 'attempt';
  tag: string;
  sinceMs: number;
  before?: Before;
  command: number;
  /** The kept install that is in place. The commands are then those that finish it. */
  kept?: Contents;
};
type Stage = Attempt | { kind: 'question' } | { kind: 'shell'; tag: string };

export interface SetupNotes {
  steps: PlannedStep[];
  progress: { step: number; stage?: Stage; failedAt?: string };
}

/** What a setup is given. */
export interface SetupParts {
  caller: Caller;
  sessions: Sessions;
  shared: SharedFiles;
  installs: Queue;
  keptInstalls: KeptInstalls;
  worktree: Worktree;
  pane: SetupPane;
  notes: Notes<SetupNotes>;
  /** Asked for each step, since the one before may have made a venv or brought an .envrc. */
  environment(): Promise<Environment>;
  planAgain(): Promise<Step[]>;
}

/** Takes a worktree through the slow steps of its setup, in its session's pane, from wherever its notes say it is. */
export class SetupRun {
  private readonly progress: SetupNotes['progress'];

  constructor(private readonly parts: SetupParts) {
    this.progress = parts.notes.get('progress') ?? { step: 0 };
  }

  /** With no one to ask, a step that fails ends it. */
  async through(canAsk: boolean): Promise<void> {
    const { caller, worktree, pane, notes } = this.parts;
    const { progress } = this;
    const steps = notes.get('steps') ?? [];
    for (let step = steps[progress.step]; step; step = steps[progress.step]) {
      const hasFailed = progress.stage !== undefined && progress.stage.kind !== 'attempt';
      const failure = hasFailed ? undefined : await this.attempt(step);
      if (failure && !canAsk) {
        const message = `The setup of ${worktree.name} stopped at "${step.label}". ${failure}`;
        throw new SpinneyError('setup-failed', message, 'Put that right, or use "spinney run --no-setup".');
      }
      if (failure) pane.print(failure, 'error');
      if (failure) progress.failedAt = new Date().toISOString();
      if (!(failure || hasFailed) || !(await this.wantsRetry(step))) progress.step++;
      this.enter(undefined);
    }
    if (steps.length > 0) await updateWorktree(caller.repository, worktree, { pendingSetup: null });
  }

  private enter<S extends Stage | undefined>(stage: S): S {
    this.progress.stage = stage;
    void this.parts.notes.set('progress', this.progress);
    return stage;
  }

  private async wantsRetry({ label }: PlannedStep): Promise<boolean> {
    const { pane, worktree } = this.parts;
    const { stage: reclaimed, failedAt: since = new Date().toISOString() } = this.progress;
    for (;;) {
      const { stage } = this.progress;
      if (stage?.kind === 'shell') {
        const env = await this.parts.environment();
        if (stage !== reclaimed) pane.print('Leave this shell to retry or carry on.');
        await pane.run({ command: [env.SHELL || '/bin/sh'], cwd: worktree.path, env }, stage.tag);
      }
      if (stage?.kind !== 'question')
        pane.print('Press r to retry, s for a shell here, or c to carry on without it.', 'heading');
      this.enter({ kind: 'question' });
      const answer = await pane.ask('rsc', { summary: oneLine(`Failed while ${lowerFirst(label)}`), since });
      if (answer !== 's') return answer === 'r';
      this.enter({ kind: 'shell', tag: newId() });
    }
  }

  /** Returns what went wrong, if anything did. */
  private async attempt(step: PlannedStep): Promise<string | undefined> {
    const { pane } = this.parts;
    const { stage } = this.progress;
    const attempt =
      stage?.kind === 'attempt'
        ? stage
        : this.enter({ kind: 'attempt', tag: newId(), sinceMs: Date.now(), command: 0 });
    if (!stage) pane.print(step.label, 'heading');
    try {
      const env = step.kind === 'copy' ? {} : await this.parts.environment();
      if (step.kind !== 'install') return await this.recorded(step, attempt, () => this.perform(step, env, attempt));
      const missing = await missingInstaller(step, env);
      if (missing) return void pane.print(`Skipped: ${missing} is not on your PATH.`, 'warning');
      return await this.install(step, env, attempt, stage !== undefined);
    } catch (error) {
      pane.signal.throwIfAborted();
      return reportOf(error).message;
    }
  }

  /** With a kept install where there is one, and otherwise in the ordinary way. Returns what went wrong. */
  private async install(
    step: CommandStep,
    env: Environment,
    attempt: Attempt,
    isReclaimed: boolean,
  ): Promise<string | undefined> {
    const { caller, worktree, pane, installs, keptInstalls } = this.parts;
    const installer: Installer = { caller, signal: pane.signal, say: (line) => pane.print(line) };
    let failure: string | undefined;
    const installAfresh = async (): Promise<boolean> => {
      if (installs.isFull && !isReclaimed) pane.print('Waiting for other installs to finish…');
      const perform = (): Promise<string | undefined> => this.perform(step, env, attempt);
      failure = await installs.run(() => this.recorded(step, attempt, perform), pane.signal);
      return failure === undefined;
    };
    const finish = async (kept: Contents): Promise<boolean> => {
      const exitCode = await this.runCommands({ ...step, commands: kept.finish }, env, attempt);
      if (exitCode > LAST_OWN_EXIT_CODE) throw new Error(failureOf(exitCode));
      if (exitCode === 0) return true;
      await keptInstalls.takeBack(installer, kept, worktree.path);
      this.enter(Object.assign(attempt, { tag: newId(), command: 0, kept: undefined }));
      return false;
    };
    const placeAndFinish = async (kept: KeptInstall): Promise<boolean> => {
      if (!(await keptInstalls.place(installer, kept, worktree.path, true))) return false;
      this.enter(Object.assign(attempt, { kept }));
      return finish(kept);
    };
    const reuse = (kept: KeptInstall): Promise<boolean> =>
      keptInstalls.turns.run(() => this.recorded(step, attempt, () => placeAndFinish(kept)), pane.signal);

    const { kept: placed } = attempt;
    if (placed && (await this.recorded(step, attempt, () => finish(placed)))) return undefined;
    const isNew = !isReclaimed && !isNonGit(worktree);
    const inputs = isNew && (await keptInstalls.inputsOf(caller, orderOf(step, worktree, { ...env, ...IN_SETUP })));
    await (inputs ? keptInstalls.install(installer, inputs, reuse, installAfresh) : installAfresh());
    return failure;
  }

  private async lookBefore({ kind }: PlannedStep): Promise<Before> {
    const { worktree } = this.parts;
    const { repository } = this.parts.caller;
    return {
      files: await filesBeforeSetup(repository, worktree),
      untracked: kind === 'install' ? await untrackedEntries(repository.git.at(worktree.path)) : undefined,
      envFiles: kind === 'copy' ? undefined : await protectEnvFiles(worktree),
    };
  }

  private async recorded<T>(step: PlannedStep, attempt: Attempt, work: () => Promise<T>): Promise<T> {
    const { worktree, pane, shared, sessions } = this.parts;
    const { repository } = this.parts.caller;
    if (isNonGit(worktree)) return work();
    attempt.before ??= await this.lookBefore(step);
    const { files, untracked, envFiles = {} } = attempt.before;
    this.enter(attempt);
    try {
      const say = (text: string): void => pane.print(text, 'warning');
      return await shared.during(worktree, work, say);
    } finally {
      for (const file of await relinkEnvFiles(repository, worktree, envFiles))
        pane.print(`That changed ${file}, which is now this worktree's own.`, 'warning');
      // With a second pane in the worktree, what appeared meanwhile may be the user's.
      if (sessions.haveUsed(worktree.id) <= 1) {
        if (untracked) await ignoreNewDependencies(repository.git.at(worktree.path), untracked);
        await recordSetupOutputs(repository, worktree, files);
      }
    }
  }

  private async perform(step: PlannedStep, env: Environment, attempt: Attempt): Promise<string | undefined> {
    const { pane } = this.parts;
    if (step.kind === 'copy') {
      const copy = step.run ? step : (await this.parts.planAgain()).find(({ label }) => label === step.label);
      if (copy?.kind === 'copy' && copy.run) pane.print(await copy.run(pane.signal));
      return undefined;
    }
    const exitCode = await this.runCommands(step, env, attempt);
    return exitCode === 0 ? undefined : failureOf(exitCode);
  }

  /** Stops at the first that fails, and returns its exit code. */
  private async runCommands(step: CommandStep, env: Environment, attempt: Attempt): Promise<number> {
    for (const [at, command] of step.commands.entries()) {
      if (at < attempt.command) continue;
      this.enter(Object.assign(attempt, { command: at }));
      const program = { command, cwd: step.cwd, env: { ...env, ...IN_SETUP, ...step.env } };
      const exitCode = await this.parts.pane.run(program, `${attempt.tag}/${at}`);
      if (exitCode !== 0) return exitCode;
    }
    return 0;
  }
}

function failureOf(exitCode: number): string {
  return `That failed with exit code ${exitCode}.`;
}

export function orderOf(step: CommandStep, { path }: Worktree, env: Environment): InstallOrder {
  const { manager = '', commands, cwd } = step;
  return { manager, commands, checkout: path, folder: relative(path, cwd), env: { ...env, ...step.env } };
}

/** The package manager that an install needs, if this machine lacks it. The install is then skipped. */
export async function missingInstaller({ commands, cwd }: CommandStep, env: Environment): Promise<string | undefined> {
  const program = commands[0]?.[0] ?? '';
  return (await isInstalled(program, env, cwd)) ? undefined : program;
}
