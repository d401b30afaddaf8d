import { SpinneyError } from '../../base/errors.ts';
import { expandTabs } from '../../base/text.ts';
import type { Params } from '../../protocol/api.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { QueuedDetails } from '../../protocol/methods/backlog.ts';
import { type CommandSpec, option } from '../command.ts';
import { afterOption, describeStart } from './new.ts';

interface Options extends Pick<Params<'editQueued'>, 'prompt' | 'agent' | 'plan'> {
  /** False for `--no-model`, and likewise below. */
  model?: string | false;
  after?: string | false;
  show?: boolean;
}

function describeDetails(details: QueuedDetails): string[] {
  const { agent, command, model, plan, from, after, prompt } = details;
  const facts = { agent, command: command && JSON.stringify(command), model, plan: plan && 'yes', from, after };
  return [
    `name: ${fullName(details)}`,
    ...Object.entries(facts).flatMap(([key, value]) => (value ? `${key}: ${value}` : [])),
    ...(prompt ? ['', ...expandTabs(prompt).split(/\r?\n/)] : []),
  ];
}

export const edit: CommandSpec<Options> = {
  usage: 'edit <name>',
  summary: 'change a queued task; with no option, edit its prompt in $VISUAL or $EDITOR',
  example: 'spinney edit fix-login --prompt "Fix the login redirect, and add a test"',
  options: [
    option('--prompt <text>', 'replace its prompt'),
    option('--agent <agent>', 'run this agent instead'),
    option('--model <model>', 'use this model'),
    option('--no-model', "use the agent's own model"),
    option('--plan', "start in the agent's plan mode"),
    option('--no-plan', 'do not'),
    afterOption(),
    option('--no-after', 'wait for no session, and start like any other task'),
    option('--show', 'only print the task').conflicts(['prompt', 'agent', 'model', 'plan', 'after']),
  ],
  async run(invocation, { operands: [session = ''], options: { prompt, agent, model, plan, after, show } }) {
    const change = async (changes: Omit<Params<'editQueued'>, 'session'>): Promise<void> => {
      const edited = await invocation.call('editQueued', { session, ...changes });
      invocation.report(edited, describeStart(edited));
    };
    const changes = {
      prompt,
      agent,
      plan,
      model: model === false ? null : model,
      after: after === false ? null : after,
    };
    if (Object.values(changes).some((value) => value !== undefined)) return change(changes);
    const details = await invocation.call('queuedTask', { session });
    if (show) return invocation.report(details, ...describeDetails(details));
    if (!process.stdin.isTTY) {
      const hint = 'Give the new prompt with --prompt, or print the task with --show.';
      throw new SpinneyError('no-terminal', 'Your editor needs a terminal, and this is not one.', hint);
    }
    const { withEditedText } = await import('../../os/editor/edit-text.ts');
    await withEditedText({ name: 'prompt.md', text: details.prompt ?? '' }, process.env, (text) =>
      change({ prompt: text }),
    );
  },
};
