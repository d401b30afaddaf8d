import { errorFrom, SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { describePush } from '../../protocol/describe/results.ts';
import { type PullRequestText, splitText } from '../../protocol/forge.ts';
import type { PushResult } from '../../protocol/methods/landing.ts';
import { writeMessages } from '../agent-messages.ts';
import { type CommandSpec, option } from '../command.ts';
import { printWarning } from '../output.ts';

interface Options extends Omit<Params<'push'>, 'session' | 'body'> {
  edit?: boolean;
  agentMessage?: boolean;
}

export const push: CommandSpec<Options> = {
  usage: 'push <name>',
  summary: "push a session's own branch",
  example: 'spinney push fix-login --commit --pr',
  options: [
    option('--pr', 'open a pull request with gh or glab, or print a link to open one'),
    option('--draft', 'open a pull request as a draft'),
    option('--title <text>', 'open a pull request with this title'),
    option('-e, --edit', 'open a pull request, after you have edited its title and body'),
    option('--agent-message', "open a pull request that the session's agent describes from the diff").conflicts(
      'message',
    ),
    option('--commit', 'commit its uncommitted work first'),
    option('-m, --message <text>', 'the message of that commit, and the text of the pull request'),
    option('--force', "overwrite commits that the session has rewritten, but nobody else's"),
    option('--with-base', 'also publish the unpushed commits that it started from'),
  ],
  async run(invocation, { operands: [session = ''], options }) {
    const { pr, draft, title, edit, agentMessage, commit, message, force, withBase } = options;
    const send = async (more: Partial<Params<'push'>> = {}): Promise<PushResult> => {
      const params = { session, pr, draft, title, commit, message, force, withBase, ...more };
      const result = await invocation.callUntilInterrupted('push', params);
      if (result.dirty && !commit) printWarning('Its uncommitted work was not pushed. --commit includes it.');
      invocation.report(result, describePush(result));
      return result;
    };
    if (!edit && !agentMessage) {
      await send();
      return;
    }
    if (edit && !process.stdin.isTTY) {
      const hint = 'Give the text with --title or --message.';
      throw new SpinneyError('no-terminal', 'Your editor needs a terminal, and this is not one.', hint);
    }
    let drafted = await invocation.call('draftPullRequest', { session, commit, message });
    // No one should write a text that cannot be used.
    if (drafted.trouble) throw errorFrom(drafted.trouble);
    if (drafted.open) {
      printWarning('Its pull request is already open, and keeps its text.');
      await send({ pr: true, title: undefined, draft: undefined });
      return;
    }
    const [summary] = agentMessage ? Object.values(await writeMessages(invocation, [session], 'squash')) : [];
    if (summary) drafted = await invocation.call('draftPullRequest', { session, commit, summary });
    const text = { title: title ?? drafted.title, body: drafted.body };
    await (edit ? withEdited(text, send) : send(text));
  },
};

async function withEdited(
  { title, body }: PullRequestText,
  use: (text: PullRequestText) => Promise<PushResult>,
): Promise<void> {
  const { withEditedText } = await import('../../os/editor/edit-text.ts');
  let isEmptied = false;
  await withEditedText(
    { name: 'pull-request.md', text: `${title}\n\n${body}`.trimEnd() },
    process.env,
    async (edited, keep) => {
      isEmptied = edited === '';
      if (isEmptied) return;
      const { isNew } = await use(splitText(edited));
      if (!isNew) printWarning(`Your text is in ${keep()}.`);
    },
  );
  if (isEmptied)
    throw new SpinneyError('interrupted', 'The text is empty, so nothing was pushed.', 'Push again to start over.');
}
