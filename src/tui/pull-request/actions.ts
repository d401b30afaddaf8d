import { reportOf } from '../../base/errors.ts';
import { numberOf, standingOf } from '../../protocol/describe/pull-requests.ts';
import { describeCleanUp } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import { isWebLink } from '../../protocol/screen.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Ui } from '../app/ui.ts';
import { confirm } from '../dialogs/confirm.tsx';
import { openInBrowser } from './browser.ts';

function describeNone(ui: Ui, session: SessionInfo): string {
  return `${fullName(session)} has no pull request. ${ui.keyHint('push')} opens one.`;
}

/** Spinney takes the mouse, so in many terminals a click on the sidebar's link does not reach it. */
export async function showPullRequest(ui: Ui, session: SessionInfo): Promise<void> {
  const { pullRequest } = session;
  if (!pullRequest) return ui.say(describeNone(ui, session));
  const { url } = pullRequest;
  const number = numberOf(pullRequest);
  if (!isWebLink(url)) return ui.say(`The forge gave no web address for ${number}, so look for it there.`);
  if (await openInBrowser(url, process.env)) return ui.say(`Opened ${number} in your browser.`);
  await ui.clipboard.copy(url);
  ui.say(`No browser could be opened here, so its address was copied: ${url}`);
}

/** It asks only if the session holds something that was not merged. */
export async function cleanUp(ui: Ui, session: SessionInfo): Promise<void> {
  const { id, pullRequest } = session;
  const name = fullName(session);
  if (!pullRequest) return ui.say(describeNone(ui, session));
  if (pullRequest.state !== 'merged') {
    const standing = `${numberOf(pullRequest)} has not been merged: ${standingOf(pullRequest).join(', ')}.`;
    return ui.say(`${standing} ${ui.keyHint('discard')} discards ${name} anyway.`);
  }
  const { dialog } = ui.state;
  const remove = async (confirmed: boolean): Promise<void> => {
    const result = await ui.duringSlow(`Cleaning up ${name}…`, ui.client.call('cleanUp', { session: id, confirmed }));
    ui.say(describeCleanUp(result, ui.keyHint('undo')));
  };
  try {
    await remove(false);
  } catch (error) {
    const { code, message, details } = reportOf(error);
    // A question must not take the place of what the user has opened meanwhile.
    if (code !== 'has-work' || (ui.state.dialog && ui.state.dialog !== dialog)) throw error;
    const text = `These go to the trash, and ${ui.keyHint('undo')} brings them back.`;
    const question = { title: `Clean up ${name}?`, items: details, warning: message, text, verb: 'clean up' };
    confirm(ui, { ...question, onYes: () => remove(true) }, id);
  }
}
