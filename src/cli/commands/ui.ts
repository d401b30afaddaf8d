import { basename } from 'node:path';
import { Option } from 'commander';
import { SpinneyError } from '../../base/errors.ts';
import type { Opening } from '../../tui/run.ts';
import type { CommandSpec } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { printProgress } from '../output.ts';
import { prepareStart, usersWorktree } from '../users-worktree.ts';
import { type SessionOptions, sessionOptions, sessionParams, withIssue } from './new.ts';

/** Checks that the UI can run here, before anything is started for it. */
export async function prepareToOpen(
  invocation: Invocation,
): Promise<(opening: Omit<Opening, 'subfolder'>) => Promise<void>> {
  const { project, subfolder, linked } = await invocation.locate();
  if (process.env.SPINNEY_PROJECT === project.root) {
    const hint = 'Use a command such as "spinney new" here, or open the UI in another terminal.';
    throw new SpinneyError('nested', "This is one of the project's own panes, and the UI cannot show itself.", hint);
  }
  const { prepareUi } = await import('../../tui/run.ts');
  const runUi = await prepareUi(project, await invocation.environment());
  return async (opening) => {
    const client = await invocation.connect();
    for (const event of ['notice', 'hostProgress', 'hostQuestion', 'prompt', 'promptEnd'] as const)
      client.removeAllListeners(event);
    printProgress(await runUi(client, { ...opening, subfolder, checkout: linked?.path }));
  };
}

/** Outside a repository the UI opens on all projects, if there are any. */
async function allowForNoProject(invocation: Invocation): Promise<void> {
  if (await invocation.locateIfAny()) return;
  const { noProject, readKnownProjects } = await import('../../protocol/connection/known-projects.ts');
  if ((await readKnownProjects(process.env)).length > 0) invocation.moveTo(noProject(process.env));
}

async function describeScope(invocation: Invocation): Promise<string | undefined> {
  const here = await usersWorktree(invocation);
  return here && !here.session
    ? `This is the whole project, and not just the worktree ${basename(here.path)}.`
    : undefined;
}

/** Commander would store it together with `--no-worktree`. */
class OpenOption extends Option {
  override attributeName(): string {
    return 'open';
  }
}

export const ui: CommandSpec<SessionOptions & { open?: string | true }> = {
  usage: '',
  summary: 'A terminal multiplexer for coding agents. With no command, opens the UI or attaches to it again.',
  example: 'spinney -w fix-login --prompt "Fix the login redirect"',
  options: [
    new OpenOption('-w, --worktree [name]', 'create or resume this session, and open the UI on it'),
    ...sessionOptions(),
  ],
  takesProgram: true,
  async run(invocation, args) {
    const { open, host } = args.options;
    if (!open) await allowForNoProject(invocation);
    const params = await sessionParams(invocation, open === true ? undefined : open, args);
    const { subfolder: _, ...given } = { ...params, host, issue: args.options.issue };
    if (!open && Object.values(given).some((value) => value !== undefined))
      throw new SpinneyError('usage', 'Those options describe a new session.', 'Add -w, or use: spinney new');
    const openUi = await prepareToOpen(invocation);
    const wanted = await withIssue(invocation, { ...params, reopen: true }, args.options);
    Object.assign(wanted, await prepareStart(invocation, { ...wanted, host, isStartChosen: true }));
    const focus = open ? (await invocation.call('new', wanted, { host })).id : undefined;
    await openUi({ focus, notice: await describeScope(invocation) });
  },
};
