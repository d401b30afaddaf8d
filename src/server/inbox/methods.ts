import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import type { Choice } from '../../protocol/methods/inbox.ts';
import { givePrompt } from '../agents/prompt.ts';
import { answerForTask, dismissTask, itemOfTask } from '../backlog/inbox.ts';
import { askToFix } from '../branch/ask-to-fix.ts';
import { itemOfPullRequest, shownOfPullRequest } from '../following/inbox.ts';
import { isAnyAgent } from '../rpc/agent-callers.ts';
import { requireUser } from '../rpc/permissions.ts';
import type { Handler, Request, Services } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { DialogAnswer, hasChanged } from './answer-dialog.ts';
import { itemOf } from './item.ts';

function chosen<C extends Choice>({ record: { name } }: Session, choices: C[], key: string): C {
  const choice = choices.find((each) => each.key === key);
  if (choice) return choice;
  const hint =
    choices.length > 0 ? `Its choices are: ${choices.map((each) => each.key).join(', ')}.` : 'Go to its pane.';
  throw new SpinneyError('no-such-choice', `${name} offers no choice "${key}" here, so nothing was sent.`, hint);
}

function takesNoText({ record: { name } }: Session): SpinneyError {
  return new SpinneyError(
    'no-such-choice',
    `${name} takes no text for this, so nothing was sent.`,
    'Pick a choice, or go to its pane.',
  );
}

/** Returns whether the text is still to be given, as a prompt. */
async function answerDialog(session: Session, { token, choice, text = '' }: Params<'answer'>): Promise<boolean> {
  const answer = new DialogAnswer(session, token);
  const dialog = await answer.open();
  const { choices, reply } = dialog;
  if (choice !== undefined) await answer.choose(dialog, chosen(session, choices, choice));
  else if (!reply) throw takesNoText(session);
  else if (reply.kind === 'field') await answer.fillIn(dialog, text, reply.behind);
  else await answer.close(dialog, reply.closer);
  return choice === undefined && reply?.kind === 'prompt';
}

async function answerAtRest(
  services: Services,
  request: Request,
  session: Session,
  params: Params<'answer'>,
): Promise<void> {
  const item = await itemOf(services, session);
  if (item?.token !== params.token || !item.canDismiss) throw hasChanged(session);
  const choice = params.choice === undefined ? undefined : chosen(session, item.choices, params.choice);
  const { id, setAside } = session.record;
  const answeredAt = new Date().toISOString();
  if (choice && setAside?.fixableItem) await askToFix(services, request, { item: setAside.fixableItem });
  else if (item.reply) await givePrompt(services, request, { session: id, text: choice?.label ?? params.text ?? '' });
  else throw takesNoText(session);
  // A quick agent may have finished again by now.
  services.inbox.dismiss(session, answeredAt);
}

export const inboxItem: Handler<'inboxItem'> = async (services, request, { session, isFromAgent }) => {
  const task = services.sessions.queued.find(session);
  if (task) return itemOfTask(services, task);
  const found = services.sessions.find(session);
  if (!found) return null;
  const own = await itemOf(services, found);
  return own ?? itemOfPullRequest(services, request, found, isFromAgent || (await isAnyAgent(request)));
};

export const answer: Handler<'answer'> = async (services, request, params) => {
  await requireUser(request);
  const task = await services.backlog.find(params.session);
  if (task) return answerForTask(services, request, task, params);
  const session = services.sessions.require(params.session);
  const { choice, text = '' } = params;
  if ((choice === undefined) === (text.trim() === ''))
    throw new SpinneyError('usage', 'An answer is either a choice or some text.', 'Give one of the two.');
  const ofPullRequest = await shownOfPullRequest(services, request, session, params.token);
  if (ofPullRequest) await ofPullRequest.answer(params);
  else if (session.state !== 'needs-input') await answerAtRest(services, request, session, params);
  else if (await session.deliveries.run(() => answerDialog(session, params)))
    await givePrompt(services, request, { session: session.record.id, text });
  session.emit('state');
  return { name: session.record.name };
};

export const dismiss: Handler<'dismiss'> = async (services, request, params) => {
  await requireUser(request);
  const task = services.sessions.queued.find(params.session);
  if (task) return dismissTask(services, task, params.token);
  const session = services.sessions.require(params.session);
  const { name } = session.record;
  const ofPullRequest = await shownOfPullRequest(services, request, session, params.token);
  if (ofPullRequest) return ofPullRequest.dismiss().then(() => ({ name }));
  const item = await itemOf(services, session);
  if (item?.token !== params.token) throw hasChanged(session);
  if (!item.canDismiss)
    throw new SpinneyError('needs-input', `${name} cannot go on without an answer.`, 'Answer it, or stop it.');
  services.inbox.dismiss(session);
  return { name };
};

export const happenings: Handler<'happenings'> = ({ sessions }) => ({ entries: sessions.happenings });
