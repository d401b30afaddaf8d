import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/model.ts';
import { describePush, describeSync } from '../../protocol/outcomes.ts';
import type { Option } from '../dialogs/dialog.ts';
import { confirm } from '../session-actions.ts';
import type { Ui } from '../ui.ts';

const yesOrNo = (isSo: boolean): string => (isSo ? 'yes' : 'no');

export function sync(ui: Ui, session: SessionInfo, ask = session.agent !== 'shell'): void {
  const { id, target, isolated, dirty, state } = session;
  const name = fullName(session);
  if (!isolated) {
    ui.say(`${name} runs in the main checkout, so it has nothing to sync.`);
    return;
  }
  const asking = { key: 'a', label: 'on a conflict', value: ask ? 'ask its agent' : 'leave it to me' };
  confirm(ui, {
    session: id,
    title: `Merge ${target ?? 'its target'} into ${name}?`,
    options: [{ ...asking, onKey: () => sync(ui, session, !ask) }],
    warning: state === 'working' ? 'It is still working, and its files will change under it.' : undefined,
    text: dirty ? 'Its uncommitted work is committed first.' : `${target ?? 'The target'} does not change.`,
    verb: 'sync',
    async onYes() {
      const result = await ui.duringSlow(`Syncing ${name}…`, ui.client.call('sync', { session: id, ask }));
      const { conflicts: details, asked } = result;
      const hint = `Resolve them and commit. ${ui.keyHint('shellHere')} opens a shell there.`;
      if (details.length === 0 || asked) ui.say(describeSync(result));
      else ui.showError({ code: 'conflict', message: describeSync(result), hint, details });
    },
  });
}

export function push(ui: Ui, session: SessionInfo, choices = { pr: false, commit: true, withBase: false }): void {
  const { id, host, branch, isolated, dirty, state } = session;
  const name = fullName(session);
  if (!isolated) {
    ui.say(`${name} runs in the main checkout, so it has no branch of its own to push.`);
    return;
  }
  const toggle = (key: string, label: string, choice: keyof typeof choices): Option => ({
    key,
    label,
    value: yesOrNo(choices[choice]),
    onKey: () => push(ui, session, { ...choices, [choice]: !choices[choice] }),
  });
  // Only what the user was shown is committed.
  const params = { session: id, pr: choices.pr, withBase: choices.withBase, commit: choices.commit && dirty === true };
  confirm(ui, {
    session: id,
    title: `Push ${branch ?? name}${host ? ` from ${host}` : ''}?`,
    options: [
      toggle('p', 'pull request', 'pr'),
      ...(dirty ? [toggle('c', 'commit first', 'commit')] : []),
      toggle('b', 'unpushed base', 'withBase'),
    ],
    warning: state === 'working' ? 'It is still working, so its work may be half done.' : undefined,
    text: 'Only that branch changes on the remote.',
    verb: 'push',
    onYes: async () => ui.say(describePush(await ui.duringSlow(`Pushing ${name}…`, ui.client.call('push', params)))),
  });
}
