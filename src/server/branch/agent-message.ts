// Has a session's agent write a commit message, in a run of its own.

import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { SpinneyError } from '../../base/errors.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { withoutPrompts } from '../../os/askpass.ts';
import { run } from '../../os/run.ts';
import type { Strategy } from '../../protocol/methods/landing.ts';
import { UNCOMMITTED } from '../../protocol/review.ts';
import { worktreeEnvironment } from '../../worktree/environment/environment.ts';
import { briefFor, messageIn } from '../../worktree/messages/agent-brief.ts';
import type { Repository } from '../../worktree/repository.ts';
import { readDiff } from '../../worktree/review/diff.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import { agentFolder } from '../agents/prepare.ts';
import { unlessAborted } from '../process/waiting.ts';
import type { Handler } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { styleAround, taskOf } from './messages.ts';

const PATIENCE_MINUTES = 2;
const OUTPUT_LINES = 5;
const WRITE_IT_YOURSELF = 'Keep the plain message, or write your own.';

export const writeMessage: Handler<'writeMessage'> = async (services, request, params) => {
  const { project, sessions, merges, messageRuns } = services;
  const { repository } = request;
  const session = sessions.require(params.session);
  const earlier = session.messageRun;
  const own = new AbortController();
  session.messageRun = own;
  earlier?.abort(stopped());
  const signal = AbortSignal.any([own.signal, request.signal, merges.closing, repository.signal ?? own.signal]);
  const worktree = await session.requireGitWorktree(project, 'describe');
  // One that was started in a shell's worktree has done that work too.
  const writer = [session, ...sessions.inWorktree(worktree.id)].find(({ record }) => agentOf(record).profile.question);
  const { name } = session.record;
  if (!writer) throw new SpinneyError('no-agent', `${name} has no agent that can write a message.`, WRITE_IT_YOURSELF);
  const strategy = params.strategy ?? (await request.settings()).mergeStrategy;
  const brief = await briefOn(repository, session, worktree, strategy);
  const answer = messageRuns.run(() => ask(repository, writer, worktree, brief, signal));
  return { session: session.record.id, message: await unlessAborted(answer, signal) };
};

export const stopMessage: Handler<'stopMessage'> = ({ sessions }, _, { session }) => {
  sessions.find(session)?.messageRun?.abort(stopped());
};

function stopped(): SpinneyError {
  return new SpinneyError('interrupted', 'The writing of the message was cancelled.', WRITE_IT_YOURSELF);
}

/** It shows the change that the commit will hold. */
async function briefOn(
  repository: Repository,
  { record }: Session,
  worktree: Worktree,
  strategy: Strategy,
): Promise<string> {
  const uncommitted = strategy === 'squash' ? undefined : await readDiff(repository, worktree, { only: UNCOMMITTED });
  const isWhole = !uncommitted || (uncommitted.files.length === 0 && strategy === 'merge');
  const { files, commits } = isWhole ? await readDiff(repository, worktree, {}) : { ...uncommitted, commits: [] };
  if (files.length === 0) {
    const message = `${record.name} has no ${isWhole ? 'changes' : 'uncommitted work'} to describe.`;
    throw new SpinneyError('nothing-to-describe', message, 'It needs no message.');
  }
  const [task, { examples }] = await Promise.all([
    taskOf(repository, worktree, record.prompt),
    styleAround(repository, worktree),
  ]);
  return briefFor({ task, examples, commits, files });
}

async function ask(
  repository: Repository,
  { record }: Session,
  worktree: Worktree,
  input: string,
  signal: AbortSignal,
): Promise<string> {
  signal.throwIfAborted();
  const { profile, launcher, args } = agentOf(record);
  const cwd = join(worktree.path, record.subfolder);
  const env = withoutPrompts(await worktreeEnvironment(repository, worktree, { cwd, signal }));
  const folder = join(agentFolder(repository.project, record.id), 'question');
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const isolation = { worktree: worktree.path, mainCheckout: repository.project.root };
  const launch = await profile.question?.({ launcher, args, cwd, env, folder, isolation });
  const [program = '', ...first] = launcher;
  const command = [program.includes('/') ? resolve(cwd, program) : program, ...first, ...(launch?.args ?? [])];
  const { code, failure, stdout, stderr } = await run(command, {
    cwd: launch?.cwd ?? cwd,
    env: { ...env, ...launch?.env },
    input,
    detached: true,
    timeoutMs: PATIENCE_MINUTES * 60_000,
    signal,
  });
  const message = code === 0 && messageIn(stdout);
  if (message) return message;
  const fault = failure
    ? 'could not start'
    : code === undefined
      ? 'took too long'
      : code === 0
        ? 'gave none'
        : 'failed';
  const output = nonEmptyLines(stripVTControlCharacters(`${stderr}\n${stdout}`)).slice(-OUTPUT_LINES);
  throw new SpinneyError(
    'no-message',
    `${record.agent} was asked for a message for ${worktree.name}, but ${fault}.`,
    WRITE_IT_YOURSELF,
    output.map((line) => line.slice(0, 300)),
  );
}
