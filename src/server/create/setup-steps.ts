// How the steps of setup run, in a session's worktree and in a scratch worktree alike.
import type { Environment } from '../../base/environment.ts';
import { isInstalled } from '../../os/search-path.ts';
import type { Step } from '../../worktree/setup/plan.ts';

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
