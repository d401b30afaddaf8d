import { reportOf, SpinneyError } from '../../base/errors.ts';
import { expandTabs } from '../../base/text.ts';
import { textOfCheck, textOfThread } from '../../protocol/describe/feedback.ts';
import { numberOf, standingOf } from '../../protocol/describe/pull-requests.ts';
import { describeCleanUp } from '../../protocol/describe/results.ts';
import { describeTime } from '../../protocol/describe/time.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Refreshed } from '../../protocol/methods/following.ts';
import type { DiscardResult } from '../../protocol/sessions.ts';
import { type CommandSpec, option } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { printProgress, printWarning } from '../output.ts';

/** Where the forge does not answer, what was last known is better than nothing. */
async function latest(invocation: Invocation, session: string): Promise<Refreshed> {
  try {
    return await invocation.call('refreshPullRequest', { session });
  } catch (error) {
    const { code, message, hint } = reportOf(error);
    if (!code.includes('forge')) throw error;
    const known = await invocation.call('refreshPullRequest', { session, asKnown: true });
    if (!known.askedAt) throw error;
    printWarning(`${message} This is how it stood at ${describeTime(known.askedAt)}.`, hint);
    return known;
  }
}

function section(heading: string, { token, isSent }: { token: string; isSent: boolean }, text: string): string[] {
  return ['', `${heading} ${token}${isSent ? ' (sent)' : ''}`, ...expandTabs(text).split('\n')];
}

async function show(invocation: Invocation, session: string): Promise<void> {
  const known = await latest(invocation, session);
  const { pullRequest } = known;
  if (!pullRequest) {
    const line = `${fullName(known)} has no pull request. Open one: spinney push ${session} --pr`;
    return invocation.report({ ...known, checks: [], threads: [] }, line);
  }
  const [{ checks }, { threads }] = await Promise.all([
    invocation.call('failedChecks', { session }),
    invocation.call('reviewThreads', { session }),
  ]).catch((error: unknown) =>
    reportOf(error).code === 'not-for-agents' ? ([{ checks: [] }, { threads: [] }] as const) : Promise.reject(error),
  );
  const lines = [
    ...checks.flatMap((check) => section('Check', check, textOfCheck(check))),
    ...threads.flatMap((thread) => (thread.isResolved ? [] : section('Thread', thread, textOfThread(thread)))),
  ];
  const isMerged = pullRequest.state === 'merged';
  invocation.report(
    { ...known, checks, threads },
    `${fullName(known)} ${numberOf(pullRequest)}: ${standingOf(pullRequest).join(', ')}`,
    pullRequest.url,
    ...lines,
    ...(lines.length > 0 && !isMerged ? ['', `To send some to its agent: spinney pr ${session} --send TOKEN...`] : []),
    ...(isMerged ? ['', `To remove the session: spinney pr ${session} --clean-up`] : []),
  );
}

async function cleanUp(invocation: Invocation, session: string, confirmed: boolean): Promise<DiscardResult> {
  try {
    return await invocation.callUntilInterrupted('cleanUp', { session, confirmed });
  } catch (error) {
    const { code, message, details = [] } = reportOf(error);
    if (code !== 'has-work' || !process.stdin.isTTY || !process.stderr.isTTY) throw error;
    printProgress(message, ...details.map((line) => `  ${line}`));
    const { confirm } = await import('../ask.ts');
    if (await confirm('Move that to the trash too? [y/n]')) return cleanUp(invocation, session, true);
    throw new SpinneyError('declined', `${session} was kept.`, `To propose the rest: spinney push ${session} --pr`);
  }
}

export const pr: CommandSpec<{ send?: string[]; cleanUp?: boolean; yes?: boolean }> = {
  usage: 'pr <name>',
  summary: "show how a session's pull request stands now, with its failed checks and review threads",
  example: 'spinney pr fix-login',
  options: [
    option('--send <token...>', 'give its agent the checks and threads that were shown with these tokens'),
    option('--clean-up', 'remove the session, once its pull request has been merged').conflicts('send'),
    option('-y, --yes', 'with --clean-up, do not ask, even if it holds more than was merged'),
  ],
  async run(invocation, { operands: [session = ''], options }) {
    if (options.yes && !options.cleanUp)
      throw new SpinneyError('usage', '--yes goes with --clean-up.', 'Add that, or leave it out.');
    if (options.send) {
      const sent = await invocation.call('sendFeedback', { session, tokens: options.send });
      return invocation.report(sent, `Sent to ${fullName(sent)}.`);
    }
    if (!options.cleanUp) return show(invocation, session);
    const result = await cleanUp(invocation, session, options.yes ?? false);
    invocation.report(result, describeCleanUp(result));
  },
};
