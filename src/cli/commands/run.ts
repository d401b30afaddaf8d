import { fstatSync } from 'node:fs';
import { SpinneyError } from '../../base/errors.ts';
import type { Client } from '../../client/client.ts';
import { fullName, hostOf } from '../../protocol/host-names.ts';
import type { TaskReport } from '../../protocol/methods/tasks.ts';
import { describeSize } from '../../protocol/task-reports.ts';
import { type CommandSpec, hostOption, option, parseTimeLimit } from '../command.ts';
import { printError, printJson, printProgress } from '../output.ts';
import { printRefusals, stoppable } from '../tasks.ts';
import { prepareStart } from '../users-worktree.ts';
import { type SessionOptions, sessionParams } from './new.ts';

interface Options extends SessionOptions {
  isolation: 'worktree' | 'none';
  name?: string;
  timeout?: number;
  stdin?: boolean;
}

function printEnd(report: TaskReport, timeout?: number): void {
  const { status, path, files, error } = report;
  const name = report.name && fullName(report);
  printRefusals(report);
  if (error) printError(error);
  if (status === 'timed-out')
    printProgress(`spinney: ${name} was stopped after ${timeout} s. Allow more with --timeout.`);
  if (status === 'stopped') printProgress(`${name || 'The task'} was stopped.`);
  if (path === null) return;
  printProgress(
    `Kept ${name}${files.length > 0 ? ` (${describeSize(report)})` : ''} in ${path}`,
    files.length > 0
      ? `Next: spinney diff ${name}, then merge or discard it.`
      : `It has no diff, but may hold files that git ignores. Take what you need, then: spinney discard ${name}`,
  );
}

export const run: CommandSpec<Options> = {
  usage: 'run',
  summary: 'run a command or a prompt to completion in a temporary worktree',
  example: 'spinney run --agent claude --prompt "Add tests for src/cart.ts" --json',
  options: [
    option('--isolation <kind>', '"none" runs in the current checkout, without a new worktree')
      .choices(['worktree', 'none'])
      .default('worktree'),
    option('--name <name>', "the session's name"),
    option('--agent <agent>', 'claude, codex, gemini, opencode, copilot, or one from the settings'),
    option('--model <model>', 'the model for the agent to use'),
    option('--prompt <text>', "the agent's task"),
    option('--from <ref>', 'start from this branch, tag or commit'),
    option('--timeout <seconds>', 'stop it after this long, with exit code 124', parseTimeLimit),
    option('--no-setup', 'skip copying files, installing dependencies and setupCommand'),
    option('--stdin', 'pass stdin to the task (the default for a command, unless stdin is a terminal)'),
    option('--no-stdin', 'leave stdin unread'),
    hostOption('run it on that host'),
  ],
  takesProgram: true,
  async run(invocation, args) {
    const { isolation, name, timeout, stdin } = args.options;
    const host = args.options.host ?? hostOf(name ?? '');
    const { agent, model, prompt, command, noSetup } = await sessionParams(invocation, name, args);
    const plain = isolation === 'none';
    if (plain && args.options.from !== undefined)
      throw new SpinneyError('usage', '--from needs a worktree.', 'Leave out --from or --isolation none.');
    const { from, subfolder } = await prepareStart(invocation, { host, plain, from: args.options.from });
    // An agent waits for the end of its input, which one inherited from a script may never reach.
    const hasInput = stdin ?? (command !== undefined && !process.stdin.isTTY);
    const isJoined = !invocation.json && outputsAreJoined();

    const client = await invocation.connect();
    const output = forwardOutput(client, host, invocation.json);
    const order = { name, agent, model, prompt, command, from, plain, noSetup, subfolder, timeoutSeconds: timeout };
    const running = client.call('run', { ...order, hasInput, isJoined }, { host });
    if (hasInput) void forwardInput(client, host);
    const stopReading = () => hasInput && process.stdin.destroy();
    const { result, signalCode } = await stoppable(client, [host], running).finally(stopReading);

    const exitCode = (result.status === 'stopped' && signalCode) || result.exitCode;
    if (invocation.json) printJson({ ...result, exitCode });
    else printEnd(result, timeout);
    process.exitCode = ['refused', 'output-lost'].includes(result.error?.code ?? '') ? 1 : (exitCode ?? 1);
    // Whoever reads the output must not take it for whole. With --json, that is in the result.
    if (!output.hasGap || invocation.json) return;
    const message = `${fullName(result)} ended with code ${exitCode}, but part of its output was lost while the link was down.`;
    throw new SpinneyError('output-lost', message, `Read the end of it: spinney capture ${fullName(result)} --history`);
  },
};

/** As in a terminal, or after `2>&1`. */
function outputsAreJoined(): boolean {
  const [out, error] = [fstatSync(1), fstatSync(2)];
  return out.dev === error.dev && out.ino === error.ino && out.ino !== 0;
}

/** Passes a task's bytes on as they are, and each only once. The server sends more only as these are taken. */
function forwardOutput(client: Client, host: string | null, allToStderr: boolean): { hasGap: boolean } {
  const output = { hasGap: false };
  let written = 0;
  // Each write hears of its own failure.
  process.stderr.on('error', () => {});
  client.on('taskOutput', ({ stream, base64, offset }) => {
    const bytes = Buffer.from(base64, 'base64');
    const upTo = offset + bytes.length;
    const unwritten = bytes.subarray(Math.max(0, written - offset));
    output.hasGap ||= offset > written;
    written = Math.max(written, upTo);
    process[allToStderr ? 'stderr' : stream].write(unwritten, (error) =>
      client.tell('taskRead', { upTo, lost: error && !allToStderr ? stream : undefined }, { host }),
    );
  });
  return output;
}

/** Resolves when stdin has ended, or the task takes no more. */
async function forwardInput(client: Client, host: string | null): Promise<void> {
  let sent = 0;
  try {
    for await (const bytes of process.stdin) {
      const params = { base64: bytes.toString('base64'), offset: sent };
      if (!(await client.call('taskInput', params, { host })).isOpen) return;
      sent += bytes.length;
    }
  } catch {
    // Input that cannot be read has ended. If the server has gone, the run itself says so.
  }
  await client.call('taskInput', {}, { host }).catch(() => {});
}
