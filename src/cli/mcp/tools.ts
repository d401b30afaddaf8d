import * as z from 'zod';
import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { abridged, plural } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import { describeDiscard, describeMerge } from '../../protocol/describe/results.ts';
import type { FileChange } from '../../protocol/methods/review.ts';
import { hasFinished, type Progress, type SessionInfo } from '../../protocol/sessions.ts';
import { describeStart } from '../commands/new.ts';
import { refuseMainCheckout, startPointNotice } from '../users-worktree.ts';
import { firstThatFit, lastThatFit, MAX_BODY_CHARS, sessionName, TIMEOUT_SECONDS, tool } from './tool.ts';

const READ_ONLY = { readOnlyHint: true, openWorldHint: false };
/** How much of each finished session's output comes with a wait, which often saves a read. */
const PREVIEW_LINES = 20;
const MAX_AWAITED = 100;
const MAX_LISTED_FILES = 100;

async function linesOf(client: Client, session: string, history: boolean): Promise<string[]> {
  const { text } = await client.call('capture', { session, history });
  return text === '' ? [] : text.split('\n');
}

const list = tool({
  name: 'list',
  description:
    "List the project's sessions, one JSON object to a line, with their state and the size of their changes. " +
    '"yours" marks the children that you started, and theirs; you can steer only those. They come first.',
  input: z.strictObject({}),
  annotations: READ_ONLY,
  async run(client) {
    const { sessions } = await client.call('list', {});
    const caller = sessions.find(({ id }) => id === process.env.SPINNEY_SESSION_ID);
    const isYours = ({ parent }: SessionInfo): boolean =>
      !caller || parent === caller.name || sessions.some((other) => other.name === parent && isYours(other));
    const rows = sessions
      .filter((session) => session !== caller)
      .map((session) => {
        const { name, agent, state, detail, exitCode, parent, isolated, path, added, removed, queued } = session;
        const conflictsWith = [...(session.conflictsWithTarget ? [session.target] : []), ...session.conflictsWith];
        const work = queued ? { detail: queued.reason } : { isolated, path, added, removed, conflictsWith };
        const mode = { model: session.model, plan: session.plan || undefined };
        return { name, yours: isYours(session), parent, agent, ...mode, state, detail, exitCode, ...work };
      })
      .sort((a, b) => Number(b.yours) - Number(a.yours));
    const shown = firstThatFit(rows.map((row) => JSON.stringify(row, (_key, value) => value ?? undefined)));
    if (shown.length < rows.length) shown.push(`[${plural(rows.length - shown.length, 'more session')} cut.]`);
    return shown.join('\n') || 'There are no other sessions.';
  },
});

const read = tool({
  name: 'read',
  description:
    "Read the end of a session's terminal as plain text: an agent's answer or question, or a command's output. " +
    'It also works after the session has been cleaned up.',
  input: z.strictObject({
    session: sessionName,
    lines: z.int().min(1).default(100).describe('How many lines to return.'),
    skip: z.int().min(0).default(0).describe('How many of the last lines to pass over, to read further back.'),
  }),
  annotations: READ_ONLY,
  async run(client, { session, lines, skip }) {
    const all = await linesOf(client, session, true);
    const wanted = all.slice(0, Math.max(0, all.length - skip));
    const shown = lastThatFit(wanted.slice(-lines));
    const earlier = wanted.length - shown.length;
    if (earlier > 0)
      shown.unshift(`[${plural(earlier, 'earlier line')} cut. Read on with skip: ${skip + shown.length}]`);
    return shown.join('\n') || `[Nothing to show: ${session} has printed ${plural(all.length, 'line')}.]`;
  },
});

function describeProgress({ name, state, exitCode, detail, removed }: Progress): string {
  const code = exitCode === null ? '' : ` with code ${exitCode}`;
  return `${name}: ${state}${code}${detail ? ` (${detail})` : ''}${removed ? ', cleaned up, with nothing to collect' : ''}`;
}

const wait = tool({
  name: 'wait',
  description:
    'Wait until children have finished, and get the state and last output of each. Finished means idle (its turn is ' +
    'over), needs-input (it asks something: answer with send), exited or stopped. When the time is up you get the ' +
    'states so far; that is no failure, so call wait again. An agent that stays "running" reports no state: read it.',
  input: z.strictObject({
    sessions: z.array(sessionName).min(1).max(MAX_AWAITED),
    any: z.boolean().default(false).describe('Return as soon as one of them has finished.'),
    timeoutSeconds: z.number().min(0).default(TIMEOUT_SECONDS).describe(`More counts as ${TIMEOUT_SECONDS}.`),
  }),
  annotations: READ_ONLY,
  async run(client, input) {
    const timeoutSeconds = Math.min(input.timeoutSeconds, TIMEOUT_SECONDS);
    const { sessions } = await client.call('waitForTurn', { ...input, timeoutSeconds });
    const finished = sessions.filter(({ state }) => hasFinished(state));
    const isComing = ({ state, removed, isStuck }: Progress): boolean => !hasFinished(state) && !removed && !isStuck;
    const next = sessions.some(isComing) ? ' Call wait again for the rest.' : '';
    const summary = [`${finished.length} of ${sessions.length} finished.${next}`, ...sessions.map(describeProgress)];
    const share = (MAX_BODY_CHARS - 2 * summary.join('\n').length) / finished.length;
    const previews = finished.map(async ({ name }) => {
      const lines = (await linesOf(client, name, false)).filter((line) => line.trim() !== '');
      const last = lastThatFit(lines.slice(-PREVIEW_LINES), share);
      return last.length > 0 ? ['', `The end of ${name}'s output:`, ...last] : [];
    });
    return [...summary, ...(await Promise.all(previews)).flat()].join('\n');
  },
});

function headingOf({ path, oldPath, status, added, removed, omitted }: FileChange): string {
  return `${status} ${oldPath ? `${oldPath} -> ` : ''}${path} (${omitted ?? `+${added} -${removed}`})`;
}

const diff = tool({
  name: 'diff',
  description:
    'Show what a child has changed, committed or not, leaving out what it inherited from you. Review it before you ' +
    'call collect. For a large change, ask for stat first and then for one path at a time.',
  input: z.strictObject({
    session: sessionName,
    stat: z.boolean().default(false).describe('Only list the files.'),
    path: z.string().optional().describe('Only this file or folder, from the top of the repository.'),
    skip: z.int().min(0).default(0).describe('How many lines of the reply to pass over, to read on after a cut.'),
  }),
  annotations: READ_ONLY,
  async run(client, { session, stat, path, skip }) {
    const { name, files: all, added, removed, leftOut } = await client.call('diff', { session, stat });
    const top = path?.replace(/^\.\/|\/$/g, '');
    const files = all.filter((file) => !top || file.path === top || file.path.startsWith(`${top}/`));
    if (top && files.length === 0)
      throw new SpinneyError('usage', `${name} has not changed ${path}.`, 'List its files with stat: true.');
    const lines = [
      `${name} has changed ${plural(all.length, 'file')} (+${added} -${removed}).`,
      ...leftOut.map((each) => `Not read: ${each.path} (${each.reason})`),
      ...files.flatMap((file) => [headingOf(file), ...(file.patch?.replace(/\n$/, '').split('\n') ?? [])]),
    ];
    const shown = firstThatFit(lines.slice(skip));
    const end = skip + shown.length;
    if (end < lines.length) shown.push(`[${plural(lines.length - end, 'more line')} cut. Read on with skip: ${end}]`);
    return shown.join('\n') || `[Nothing to show: the diff has ${plural(lines.length, 'line')}.]`;
  },
});

/** For a refusal whose own hint names an option of the command, where the model needs the tool's. */
function rehint(code: string, hint: string): (error: unknown) => never {
  return (error) => {
    const report = reportOf(error);
    throw report.code === code ? errorFrom({ ...report, hint }) : error;
  };
}

const spawn = tool({
  name: 'spawn',
  description:
    'Start a child session: another coding agent with a prompt, or a shell command. It returns at once, so spawn all ' +
    'your children first and then call wait. By default the child has its own git worktree, which starts from your ' +
    'files as they are now, uncommitted ones included, so children can edit in parallel. A child knows nothing of ' +
    'your conversation: put all that it needs in the prompt. Its changes reach you only when you call collect.',
  input: z.strictObject({
    prompt: z.string().min(1).optional().describe('The task for an agent.'),
    command: z.string().min(1).optional().describe('A shell command to run instead of an agent.'),
    agent: z
      .string()
      .optional()
      .describe("claude, codex, gemini, opencode, copilot or one from the user's settings. Default: theirs."),
    model: z.string().optional().describe("A name that the agent's --model takes. Default: its usual one."),
    plan: z.boolean().optional().describe('Start the agent in its plan mode. Only the user can approve its plan.'),
    name: z.string().optional().describe('Letters, digits and dashes. Default: made from the prompt.'),
    isolation: z
      .enum(['worktree', 'none'])
      .default('worktree')
      .describe('With "none" it works directly in your own folder, and there is nothing to collect.'),
    queue: z.boolean().default(false).describe("Start it only when the user's limit on sessions at work allows."),
    after: sessionName.optional().describe("Queue it to start from another child's work, once that has finished."),
  }),
  annotations: { destructiveHint: false },
  async run(client, { prompt, command, agent, model, plan, name, isolation, queue, after }, invocation) {
    if (command ? (prompt ?? agent) !== undefined : !prompt) {
      const hint = 'Give "prompt", and "agent" if you like, or else "command" alone.';
      throw new SpinneyError('usage', 'A child runs either an agent with a prompt or a command.', hint);
    }
    if ((queue || after !== undefined) && isolation === 'none')
      throw new SpinneyError('usage', 'A queued child has a worktree of its own.', 'Leave out "isolation".');
    const caller = process.env.SPINNEY_SESSION_ID;
    const place = isolation === 'worktree' ? {} : caller ? { in: caller } : { plain: true };
    if (!caller && isolation === 'none') await refuseMainCheckout(invocation, 'The child');
    const notice = caller || after ? undefined : await startPointNotice(invocation, client);
    const program = command ? { command: ['/bin/sh', '-c', command] } : { agent, prompt };
    const session = await client.call('new', { name, model, plan, ...program, ...place, asChild: true, queue, after });
    const isBareShell = !command && session.agent === 'shell';
    const next = isBareShell ? 'It is a shell, not an agent, so nothing will act on the prompt.' : 'Call wait next.';
    return [describeStart(session), notice, next].filter(Boolean).join('\n');
  },
});

const send = tool({
  name: 'send',
  description:
    'Type into a child and press Enter: a follow-up prompt, or the answer to a question that it asks (read it ' +
    'first). Only the user can answer its requests for permission. An agent that has ended is resumed with the text. Call wait afterwards.',
  input: z.strictObject({
    session: sessionName,
    text: z.string(),
    enter: z.boolean().default(true).describe('With false, the text is typed as keys and nothing is submitted.'),
  }),
  annotations: { destructiveHint: false },
  async run(client, { session, text, enter }) {
    await client.call('send', { session, text, enter, isFromAgent: true }).catch((error: unknown) => {
      if (reportOf(error).code !== 'not-running' || !enter) throw error;
      return client.call('prompt', { session, text });
    });
    return `Sent to ${session}.`;
  },
});

const stop = tool({
  name: 'stop',
  description: "End a child's processes and keep its work, which you can still diff, collect or discard.",
  input: z.strictObject({ session: sessionName }),
  annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
  async run(client, { session }) {
    const { name, state, path } = await client.call('stop', { session });
    return `${name} has ${state === 'exited' ? 'exited' : 'stopped'}. Its work is kept in ${path}`;
  },
});

const collect = tool({
  name: 'collect',
  description:
    "Merge a finished child's changes, committed or not, into your own files as uncommitted edits, and clean the " +
    'child up. Your own edits, staged or not, are kept, so there is no need to commit first. A conflict changes ' +
    'nothing: collect again with markers, and resolve it in your files. Afterwards, read changed files anew.',
  input: z.strictObject({
    session: sessionName,
    keep: z.boolean().default(false).describe('Leave the child, to send it more work and collect again.'),
    markers: z.boolean().default(false).describe('On a conflict, go ahead and write conflict markers.'),
  }),
  annotations: { destructiveHint: false, openWorldHint: false },
  async run(client, input) {
    const result = await client
      .call('collect', input)
      .catch(rehint('conflict', 'Call collect again with markers: true, then resolve them in your files.'));
    return [describeMerge(result), ...abridged(result.files, MAX_LISTED_FILES)].join('\n');
  },
});

const discard = tool({
  name: 'discard',
  description:
    'Stop a child and throw its work away. Its worktree goes to the trash, from which the user can bring it back. ' +
    'A child that holds work which you have not collected is refused, unless you pass force.',
  input: z.strictObject({
    session: sessionName,
    force: z.boolean().default(false).describe('Discard it even if it holds work.'),
  }),
  annotations: { destructiveHint: true, openWorldHint: false },
  async run(client, { session, force }) {
    const result = await client
      .call('discard', { session, confirmed: force, isFromAgent: true })
      .catch(rehint('has-work', 'Call collect to take that work, or discard again with force: true.'));
    return describeDiscard(result);
  },
});

export const TOOLS = [spawn, list, read, send, wait, diff, stop, collect, discard];
