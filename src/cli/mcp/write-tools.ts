import * as z from 'zod';
import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { abridged } from '../../base/text.ts';
import { describeDiscard, describeMerge } from '../../protocol/describe-results.ts';
import { describeStart } from '../commands/new.ts';
import { sessionName, tool } from './tool.ts';

const MAX_LISTED_FILES = 100;

/** For a refusal whose own hint names an option of the command, where the model needs the tool's. */
function rehint(code: string, hint: string): (error: unknown) => never {
  return (error) => {
    const report = reportOf(error);
    throw report.code === code ? errorFrom({ ...report, hint }) : error;
  };
}

export const spawn = tool({
  name: 'spawn',
  description:
    'Start a child session: another coding agent with a prompt, or a shell command. It returns at once, so spawn all ' +
    'your children first and then call wait. By default the child has its own git worktree, which starts from your ' +
    'files as they are now, uncommitted ones included, so children can edit in parallel. A child knows nothing of ' +
    'your conversation: put all that it needs in the prompt. Its changes reach you only when you call collect.',
  input: z.strictObject({
    prompt: z.string().min(1).optional().describe('The task for an agent.'),
    command: z.string().min(1).optional().describe('A shell command to run instead of an agent.'),
    agent: z.string().optional().describe("claude, codex, gemini or one from the user's settings. Default: theirs."),
    name: z.string().optional().describe('Letters, digits and dashes. Default: made from the prompt.'),
    isolation: z
      .enum(['worktree', 'none'])
      .default('worktree')
      .describe('With "none" it works directly in your own folder, and there is nothing to collect.'),
  }),
  annotations: { destructiveHint: false },
  async run(client, { prompt, command, agent, name, isolation }) {
    if (command ? (prompt ?? agent) !== undefined : !prompt) {
      const hint = 'Give "prompt", and "agent" if you like, or else "command" alone.';
      throw new SpinneyError('usage', 'A child runs either an agent with a prompt or a command.', hint);
    }
    const caller = process.env.SPINNEY_SESSION_ID;
    const place = isolation === 'worktree' ? {} : caller ? { in: caller } : { plain: true };
    const program = command ? { command: ['/bin/sh', '-c', command] } : { agent, prompt };
    const session = await client.call('new', { name, ...program, ...place, asChild: true });
    const isBareShell = !command && session.agent === 'shell';
    const next = isBareShell ? 'It is a shell, not an agent, so nothing will act on the prompt.' : 'Call wait next.';
    return `${describeStart(session)}\n${next}`;
  },
});

export const send = tool({
  name: 'send',
  description:
    'Type into a child and press Enter: a follow-up prompt, or a short answer such as "1" or "y" when it is in the ' +
    'state needs-input (read it first). An agent that has ended is resumed with the text. Call wait afterwards.',
  input: z.strictObject({
    session: sessionName,
    text: z.string(),
    enter: z.boolean().default(true).describe('With false, the text is typed as keys and nothing is submitted.'),
  }),
  annotations: { destructiveHint: false },
  async run(client, { session, text, enter }) {
    await client.call('send', { session, text, enter }).catch((error: unknown) => {
      if (reportOf(error).code !== 'not-running' || !enter) throw error;
      return client.call('prompt', { session, text });
    });
    return `Sent to ${session}.`;
  },
});

export const stop = tool({
  name: 'stop',
  description: "End a child's processes and keep its work, which you can still diff, collect or discard.",
  input: z.strictObject({ session: sessionName }),
  annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
  async run(client, { session }) {
    const { name, state, path } = await client.call('stop', { session });
    return `${name} has ${state === 'exited' ? 'exited' : 'stopped'}. Its work is kept in ${path}`;
  },
});

export const collect = tool({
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

export const discard = tool({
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
      .call('discard', { session, confirmed: force })
      .catch(rehint('has-work', 'Call collect to take that work, or discard again with force: true.'));
    return describeDiscard(result);
  },
});
