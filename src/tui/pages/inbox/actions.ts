// What the inbox's keys do.

import { compact } from 'es-toolkit';
import { reportOf } from '../../../base/errors.ts';
import { type InboxItem, NO } from '../../../protocol/methods/inbox.ts';
import type { Ui } from '../../app/ui.ts';
import { mergeAgain } from '../../dialogs/merge.tsx';
import { showPullRequest } from '../../pull-request/actions.ts';
import { type Field, fieldWith, textIn } from '../../widgets/editor/field.ts';
import { type Bindings, CANCEL, DONE, on } from '../../widgets/keys.tsx';
import type { Doubt, Steadiness } from '../../widgets/use-steady.ts';
import { openReview } from '../review/page.tsx';
import type { Entry } from './entries.ts';
import type { Feedback } from './feedback.ts';
import { INBOX_KEYS } from './keys.ts';
import { keepReply, rescueReply } from './replies.ts';
import type { Visit } from './visit.ts';

const REPLY_HINTS = { prompt: 'reply', answer: 'type an answer', refusal: 'no, and say why' };

/** A reply that is being typed. It is for that very item, whatever becomes of the list meanwhile. */
export interface Reply {
  entry: Entry;
  item: InboxItem;
  field: Field;
}

/** The page as the user sees it. */
export interface Shown {
  ui: Ui;
  visit: Visit;
  entry: Entry;
  item?: InboxItem | null;
  feedback?: Feedback;
  steady: Steadiness;
  setReply(reply: Reply | undefined): void;
  reload(): void;
  leave(): void;
}

type Answer = { choice: string } | { text: string } | { tokens: string[] } | { dismisses: true };

function describeAnswered({ ui, entry: { name }, feedback }: Shown, { kind }: InboxItem, answer: Answer): string {
  if ('dismisses' in answer) return `Dismissed ${name}.`;
  if (kind === 'merged') return `Cleaned up ${name}. ${ui.keyHint('undo')} brings it back.`;
  return feedback ? `Sent to ${name}.` : `Answered ${name}.`;
}

async function send(shown: Shown, item: InboxItem, answer: Answer): Promise<void> {
  const { ui, visit, entry, steady, reload } = shown;
  const { token } = item;
  const session = entry.session?.id ?? '';
  steady.raise('answered');
  visit.sending.add(token);
  try {
    if ('dismisses' in answer) await ui.client.call('dismiss', { session, token });
    else if ('tokens' in answer) await ui.client.call('sendFeedback', { session, ...answer });
    else await ui.client.call('answer', { session, token, ...answer });
    if ('text' in answer) keepReply(ui, session, '');
    ui.say(describeAnswered(shown, item, answer));
  } catch (error) {
    const { code, message, hint } = reportOf(error);
    ui.say(compact([message, code !== 'changed' && hint, rescueReply(ui, session)]).join(' '));
  }
  visit.sending.delete(token);
  reload();
}

function tooSoon({ ui, steady }: Shown, doubt: Doubt): void {
  steady.raise(doubt);
  ui.say('That key came too soon after this item, so it did nothing.');
}

/** A key that is held down must not go on to send what has only flashed by. */
function readOn({ feedback, steady }: Shown): void {
  steady.raise('answered');
  feedback?.readOn();
}

function answerKeys(shown: Shown, item: InboxItem): Bindings {
  const { ui, visit, entry, feedback, steady, setReply } = shown;
  const { choices, reply, canDismiss } = item;
  const answer = (given: Answer) => (): unknown => (steady.doubt ? tooSoon(shown, 'new') : send(shown, item, given));
  const pick = (choice: string) => (): unknown => {
    const { isUnread, chosen } = feedback ?? {};
    if (chosen?.length === 0) return ui.say('No thread is chosen. * chooses this one.');
    if (isUnread) return readOn(shown);
    return answer(chosen ? { tokens: chosen.map(({ token }) => token) } : { choice })();
  };
  const pickHint = !feedback ? 'choose' : feedback.isUnread ? 'read on' : 'send';
  const numbers = choices.map(({ key }) => key).filter((key) => key !== NO);
  const label = numbers.length > 1 ? `${numbers[0]}-${numbers.at(-1)}` : numbers[0];
  const picks = choices.map(({ key }) =>
    on({ ...INBOX_KEYS.choose, keys: [key], label }, pick(key), key === numbers[0] ? pickHint : ''),
  );
  // Where there are several ways to agree, the user has to say which.
  const yes = choices.map((choice) => choice.label).join('/') === 'Yes/No' && choices[0];
  const startReply = (): void => {
    // One who has moved to it knows whom they write to.
    if (steady.doubt && visit.movedTo !== entry.key) tooSoon(shown, 'typing');
    else setReply({ entry, item, field: fieldWith(ui.state.replies[entry.session?.id ?? ''] ?? '') });
  };
  return [
    ...picks,
    yes && on(INBOX_KEYS.agree, pick(yes.key)),
    !!reply && on(INBOX_KEYS.reply, startReply, REPLY_HINTS[reply]),
    canDismiss && on(INBOX_KEYS.dismiss, answer({ dismisses: true })),
  ];
}

export function entryKeys(shown: Shown, threadKeys: Bindings = []): Bindings {
  const { ui, visit, entry, item, steady, leave } = shown;
  const { session } = entry;
  const dismissMissed = (): void => {
    steady.raise('answered');
    ui.update({ missed: null });
  };
  if (!session) return [on(INBOX_KEYS.dismiss, dismissMissed)];
  const goTo = (): void => {
    leave();
    ui.focus(session.id);
    ui.update({ inSidebar: false });
  };
  const hasWork = session.isolated && !session.queued && !session.offline && session.need.kind !== 'setup-failed';
  // Those two are of little use in the middle of a turn.
  const atRest = (hint: string): string => (item?.canDismiss ? hint : '');
  return [
    ...(item && !visit.sending.has(item.token) ? answerKeys(shown, item) : []),
    ...threadKeys,
    hasWork && on(INBOX_KEYS.review, () => openReview(ui, session), atRest('review')),
    hasWork && on(INBOX_KEYS.merge, () => mergeAgain(ui, session), session.pullRequest ? '' : atRest('merge')),
    !!session.pullRequest && on(INBOX_KEYS.browse, () => showPullRequest(ui, session), atRest('browser')),
    // The Enter that sent a reply may come twice.
    on(
      INBOX_KEYS.goTo,
      steady.doubt === 'answered' && visit.movedTo !== entry.key ? () => tooSoon(shown, 'new') : goTo,
    ),
  ];
}

export function replyKeys(shown: Shown, { item, field }: Reply): Bindings {
  const { ui, visit, entry, steady, setReply } = shown;
  const text = textIn(field).trim();
  const submit = (): unknown => {
    if (text === '') return undefined;
    setReply(undefined);
    visit.movedTo = undefined;
    return send(shown, item, { text });
  };
  const setAside = (): void => {
    setReply(undefined);
    steady.raise('new');
    if (text !== '') ui.say(rescueReply(ui, entry.session?.id ?? ''));
  };
  return [on(DONE, submit, 'send'), on(CANCEL, setAside, 'back')];
}
