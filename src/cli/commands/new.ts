import { resolve } from 'node:path';
import { InvalidArgumentError, type Option } from 'commander';
import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { type Arguments, type CommandSpec, hostOption, type OnHost, option, parseWholeNumber } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { printProgress, printWarning } from '../output.ts';
import { prepareStart } from '../users-worktree.ts';

export interface SessionOptions extends OnHost {
  agent?: string;
  model?: string;
  plan?: boolean;
  prompt?: string;
  from?: string;
  branch?: string;
  pr?: string;
  issue?: string;
  withChanges?: boolean;
  yes?: boolean;
  fetch?: boolean;
  /** False for `--no-setup`. */
  setup?: boolean;
  in?: string;
  scrollback?: number;
  /** False for `--no-worktree`. */
  worktree?: boolean;
}

export function sessionOptions(): Option[] {
  return [
    option('--agent <agent>', 'claude, codex, gemini, opencode, copilot, shell, or one from the settings'),
    option('--model <model>', 'the model for the agent to use'),
    option('--plan', 'start the agent in its plan mode'),
    option('--prompt <text>', "the agent's first prompt"),
    option('--from <ref>', 'start from this branch, tag or commit').conflicts('in'),
    option('--branch <existing>', 'work on this local or remote branch itself, and push to it'),
    option('--pr <number>', 'work on this pull request, given by its number or URL, and push to it'),
    option('--issue <number>', 'take the name and the prompt from this issue, given by its number or URL'),
    option('--yes', "with --issue, give the agent the issue's text without asking"),
    option('--with-changes', "start from a copy of this checkout's uncommitted work").conflicts('host'),
    option('--fetch', 'fetch from the remote first').conflicts('in'),
    option('--no-setup', 'skip copying files, installing dependencies and setupCommand'),
    option('--in <session>', "share that session's worktree"),
    option('--scrollback <lines>', 'lines of history to keep', parseWholeNumber),
    hostOption('start it on that host'),
    option('--no-worktree', 'run in the main checkout, without a worktree').conflicts(['from', 'in']),
  ];
}

export async function sessionParams(
  invocation: Invocation,
  name: string | undefined,
  { options, program }: Arguments<SessionOptions>,
): Promise<Params<'new'>> {
  const { agent, model, plan, prompt, from, branch, pr, withChanges, fetch, scrollback } = options;
  if (agent !== undefined && program) {
    throw new SpinneyError('usage', '--agent and a command after "--" both say what to run.', 'Give one or the other.');
  }
  const { subfolder } = await invocation.locate();
  const noSetup = options.setup === false || undefined;
  const plain = options.worktree === false || undefined;
  const toRun = { agent, model, plan, prompt, command: program };
  const origin = { from, branch, pr, withChanges, checkout: withChanges ? resolve(invocation.folder) : undefined };
  return { name, ...toRun, ...origin, fetch, noSetup, scrollback, subfolder, plain, in: options.in };
}

/** Adds the text of the issue, if one is named, once the user has seen it and agreed. */
export async function withIssue(
  invocation: Invocation,
  params: Params<'new'>,
  { issue: typed, yes, host }: SessionOptions,
): Promise<Params<'new'>> {
  if (typed === undefined) return params;
  if (params.pr !== undefined)
    throw new SpinneyError('usage', '--pr and --issue both say where to start.', 'Give one or the other.');
  const { issue, isOpen, prompt: quoted } = await invocation.call('readIssue', { issue: typed }, { host });
  const prompt = [quoted, params.prompt].filter(Boolean).join('\n\n');
  const lines = prompt.split('\n');
  printProgress('The agent will get this prompt:', '', ...lines, '');
  if (!isOpen) printWarning(`Issue ${issue.number} is closed.`);
  const { askInTerminal, confirm } = await import('../ask.ts');
  if (yes || (await confirm(`Give it those ${lines.length} lines? [y/N]`))) return { ...params, issue, prompt };
  if (askInTerminal)
    throw new SpinneyError('interrupted', 'Nothing was started.', 'To use your own words, use --prompt alone.');
  const message = "An issue's text is someone else's, and there is no terminal in which to ask you about it.";
  throw new SpinneyError('unconfirmed', message, 'If you trust those who can write or edit it, add --yes.');
}

export function describeStart(session: SessionInfo): string {
  const { agent, isolated, branch, path, queued } = session;
  if (queued) return `${fullName(session)} (${agent}) is number ${queued.position} in the backlog. ${queued.reason}`;
  return `Started ${fullName(session)} (${agent})${isolated && branch ? ` on ${branch}` : ''} in ${path}`;
}

/** A second one would silently take the place of the first. */
export function afterOption(): Option {
  return option<string>('--after <session>', "start from that session's work, once it has finished", (name, before) => {
    if (before !== undefined) throw new InvalidArgumentError('A task starts after one session.');
    return name;
  });
}

export const newCommand: CommandSpec<SessionOptions & { queue?: boolean; after?: string }> = {
  usage: 'new [name]',
  summary: 'start an agent or a command in a new worktree',
  example: 'spinney new fix-login --agent claude --prompt "Fix the login redirect"',
  options: [
    ...sessionOptions(),
    option('--queue', 'add it to the backlog, to start when fewer than maxWorking sessions are at work').conflicts(
      'in',
    ),
    afterOption().conflicts(['in', 'from', 'worktree']),
  ],
  takesProgram: true,
  async run(invocation, args) {
    const { queue, after } = args.options;
    const given = { ...(await sessionParams(invocation, args.operands[0], args)), queue, after };
    const params = await withIssue(invocation, given, args.options);
    const isStartChosen = [params.in, after, params.branch, params.pr, params.withChanges].some(Boolean);
    Object.assign(params, await prepareStart(invocation, { ...params, host: args.options.host, isStartChosen }));
    const session = await invocation.callUntilInterrupted('new', params, { host: args.options.host });
    invocation.report(session, describeStart(session));
  },
};
