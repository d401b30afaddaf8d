import { omit, pick } from 'es-toolkit';
import { reportOf } from '../../base/errors.ts';
import { expandTabs, revealed } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import { lastPresent } from '../../client/presence.ts';
import { commandIn } from '../../client/projects/in-project.ts';
import { inInbox, KIND_WORDS, textOfParts } from '../../protocol/describe/inbox.ts';
import { describeTime } from '../../protocol/describe/time.ts';
import { fullName, qualify } from '../../protocol/host-names.ts';
import type { Happening, InboxItem, Need, NeedKind } from '../../protocol/methods/inbox.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { within } from '../../ssh/timeouts.ts';
import type { CommandSpec } from '../command.ts';
import { formatTable } from '../output.ts';

/** A server that has just listed its sessions and then takes longer than this for one is stuck. */
const ITEM_MS = 8000;
/** How far back it tells what happened, for a user who has never had the UI open. */
const DAY_MS = 24 * 60 * 60 * 1000;
/** Of a screen or a check, in the plain form. Commands, diffs and messages are printed whole. */
const OUTPUT_LINES = 15;
/** What the user allows, or passes on to an agent, they must have seen. */
const SHOWN_WHOLE: NeedKind[] = ['permission', 'checks-failed'];
const MAX_HAPPENINGS_SHOWN = 20;

/** Without a token if its server could not be asked. */
type Item = Omit<InboxItem, 'token'> & Pick<SessionInfo, 'agent'> & { token: string | null };

async function itemOf(client: Client, session: SessionInfo & { need: Need }): Promise<Item[]> {
  const { id, need, offline, host = null } = session;
  const about = { ...pick(session, ['project', 'projectName', 'name', 'agent']), host };
  const unread = (note: string): Item => {
    const blank = { token: null, question: null, choices: [], reply: null, canDismiss: false };
    return { ...about, ...need, ...blank, parts: [{ kind: 'prose', text: need.summary }], note };
  };
  if (offline) return [unread('It is offline, and this is what it was last known to need.')];
  try {
    const item = await within(ITEM_MS, client.call('inboxItem', { session: id }));
    if (item === undefined) return [unread('Its server did not answer in time, so this is only a summary.')];
    return item ? [{ ...about, ...item }] : [];
  } catch (error) {
    return [unread(reportOf(error).message)];
  }
}

function howToAnswer({ project, host, name, token, choices, reply, canDismiss }: Item): string[] {
  const ways = [choices.length > 0 && '--choice KEY', reply && '--text TEXT', canDismiss && '--dismiss'].filter(
    Boolean,
  );
  const command = `${project ? commandIn(project) : 'spinney'} answer ${qualify(host, name)} --token ${token}`;
  return ways.length > 0 ? [`${command} ${ways.join(' | ')}`] : [];
}

function linesOf(item: Item): string[] {
  const { kind, since, parts, question, choices, note } = item;
  const text = parts.flatMap((part) => {
    const lines = expandTabs(revealed(textOfParts([part]))).split('\n');
    const isAbridged = part.kind === 'output' && !SHOWN_WHOLE.includes(kind) && lines.length > OUTPUT_LINES;
    return isAbridged ? ['…', ...lines.slice(-OUTPUT_LINES)] : lines;
  });
  const after = [note, question, ...choices.map(({ key, label }) => `${key}  ${label}`), ...howToAnswer(item)];
  return [
    `${fullName(item)}: ${KIND_WORDS[kind]}, since ${describeTime(since)}`,
    // The bar keeps a session's text from passing for ours.
    ...text.map((line) => `  │ ${line}`.trimEnd()),
    ...after.flatMap((line) => (line ? `  ${line}` : [])),
    '',
  ];
}

function tableOf(happenings: Happening[], since: number): string[] {
  const shown = happenings.slice(-MAX_HAPPENINGS_SHOWN);
  const rows = shown.map((each) => [
    `  ${describeTime(each.time)}`,
    fullName(each),
    KIND_WORDS[each.kind],
    each.summary,
  ]);
  const earlier = happenings.length > shown.length ? [`  … ${happenings.length - shown.length} earlier`] : [];
  return rows.length > 0 ? [`Since ${describeTime(since)}:`, ...earlier, ...formatTable(rows)] : [];
}

export const inbox: CommandSpec = {
  usage: 'inbox',
  summary: 'list all that needs you, in every project, and what happened while you were away',
  example: 'spinney inbox --json',
  async run(invocation) {
    const client = await invocation.connectToAll();
    const since = (await lastPresent(process.env)) ?? Date.now() - DAY_MS;
    const { sessions } = await client.call('list', {});
    const [found, { entries }] = await Promise.all([
      Promise.all(inInbox(sessions).map((session) => itemOf(client, session))),
      client.call('happenings', {}),
    ]);
    const items = found.flat();
    const happenings = entries.filter(({ time }) => Date.parse(time) > since);
    invocation.report(
      { items: items.map((item) => ({ ...omit(item, ['parts']), text: textOfParts(item.parts) })), happenings },
      ...(items.length > 0 ? items.flatMap(linesOf) : ['Nothing needs you.']),
      ...tableOf(happenings, since),
    );
  },
};
