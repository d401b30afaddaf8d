import { type Environment, IN_SETUP } from '../../base/environment.ts';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Queue } from '../../base/queue.ts';
import { isInstalled } from '../../os/search-path.ts';
import type { SetupPane } from '../../sessions/setup-pane.ts';
import type { Repository } from '../../worktree/repository.ts';
import { protectEnvFiles } from '../../worktree/setup/links.ts';
import { ignoreNewDependencies, trackSetupOutputs } from '../../worktree/setup/outputs.ts';
import type { Step } from '../../worktree/setup/plan.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import type { SharedFiles } from '../project/shared-files.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** Takes a worktree through the slow steps of its setup, in its session's pane. */
export class SetupRun {
  constructor(
    private readonly repository: Repository,
    private readonly sessions: Sessions,
    private readonly shared: SharedFiles,
    private readonly installs: Queue,
    private readonly worktree: Worktree,
    private readonly pane: SetupPane,
    /** Asked for each step, since the one before may have made a venv or brought an .envrc. */
    private readonly environment: () => Promise<Environment>,
  ) {}

  /** With no one to ask, a step that fails ends it. */
  async through(steps: Step[], canAsk: boolean): Promise<void> {
    for (const step of steps) {
      for (let failure = await this.attempt(step); failure; failure = await this.attempt(step)) {
        if (!canAsk) {
          const message = `The setup of ${this.worktree.name} stopped at "${step.label}". ${failure}`;
          throw new SpinneyError('setup-failed', message, 'Put that right, or use "spinney run --no-setup".');
        }
        this.pane.print(failure, 'error');
        if (!(await this.wantsRetry())) break;
      }
    }
    await updateWorktree(this.repository, this.worktree, { pendingSetup: null });
  }

  private async wantsRetry(): Promise<boolean> {
    const { pane } = this;
    for (;;) {
      pane.print('Press r to retry, s for a shell here, or c to carry on without it.', 'heading');
      const answer = await pane.ask('rsc');
      if (answer !== 's') return answer === 'r';
      const env = await this.environment();
      // Only now, since keys that come before the shell are dropped.
      pane.print('Leave this shell to retry or carry on.');
      await pane.run({ command: [env.SHELL || '/bin/sh'], cwd: this.worktree.path, env });
    }
  }

  /** Returns what went wrong, if anything did. */
  private async attempt(step: Step): Promise<string | undefined> {
    const { pane, installs } = this;
    pane.print(step.label, 'heading');
    try {
      const env = step.kind === 'copy' ? {} : await this.environment();
      if (step.kind !== 'install') return await this.recorded(step, env);
      const missing = await missingInstaller(step, env);
      if (missing) return void pane.print(`Skipped: ${missing} is not on your PATH.`, 'warning');
      if (installs.isFull) pane.print('Waiting for other installs to finish…');
      return await installs.run(() => this.recorded(step, env), pane.signal);
    } catch (error) {
      pane.signal.throwIfAborted();
      return reportOf(error).message;
    }
  }

  private async recorded(step: Step, env: Environment): Promise<string | undefined> {
    const { repository, worktree } = this;
    if (isNonGit(worktree)) return this.perform(step, env);
    const recordWhatIsMade = await trackSetupOutputs(repository, worktree);
    const hideNewFolders =
      step.kind === 'install' ? await ignoreNewDependencies(repository.git.at(worktree.path)) : undefined;
    const relink = step.kind === 'copy' ? undefined : await protectEnvFiles(repository, worktree);
    try {
      const say = (text: string): void => this.pane.print(text, 'warning');
      return await this.shared.during(worktree, () => this.perform(step, env), say);
    } finally {
      for (const file of (await relink?.()) ?? [])
        this.pane.print(`That changed ${file}, which is now this worktree's own.`, 'warning');
      // With a second pane in the worktree, what appeared meanwhile may be the user's.
      if (this.sessions.haveUsed(worktree.id) <= 1) {
        await hideNewFolders?.();
        await recordWhatIsMade();
      }
    }
  }

  private async perform(step: Step, env: Environment): Promise<string | undefined> {
    const { pane } = this;
    if (step.kind === 'copy') return void pane.print(await step.run(pane.signal));
    const failed = await runCommands(step, async (command, cwd, variables) => ({
      exitCode: await pane.run({ command, cwd, env: { ...env, ...IN_SETUP, ...variables } }),
    }));
    return failed && `That failed with exit code ${failed.exitCode}.`;
  }
}

type CommandStep = Exclude<Step, { kind: 'copy' }>;

/** The package manager that an install needs, if this machine lacks it. The install is then skipped. */
export async function missingInstaller({ commands, cwd }: CommandStep, env: Environment): Promise<string | undefined> {
  const program = commands[0]?.[0] ?? '';
  return (await isInstalled(program, env, cwd)) ? undefined : program;
}

/** Runs a step's commands until one fails, and returns that one's result. */
export async function runCommands<Result extends { exitCode: number }>(
  { commands, cwd, env }: CommandStep,
  run: (command: string[], cwd: string, variables?: Environment) => Promise<Result>,
): Promise<Result | undefined> {
  for (const command of commands) {
    const result = await run(command, cwd, env);
    if (result.exitCode !== 0) return result;
  }
  return undefined;
}
