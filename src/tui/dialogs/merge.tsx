import { compact, isEqual, uniq, uniqWith } from 'es-toolkit';
import { type ReactElement, useState } from 'react';
import { withinAny } from '../../base/files.ts';
import { abridged, nonEmptyLines, plural } from '../../base/text.ts';
import type { CallOptions, Client } from '../../client/client.ts';
import type { Results } from '../../protocol/api.ts';
import { describeCounts } from '../../protocol/describe/results.ts';
import { fullName, namedBy } from '../../protocol/host-names.ts';
import type { MergeOptions, QueueItem, Strategy } from '../../protocol/methods/landing.ts';
import { hasEnded, hasWork, type SessionInfo, type Work } from '../../protocol/sessions.ts';
import { padded, widthOf } from '../../terminal/cells/text.ts';
import { markedAndStarted } from '../app/actions/marked.ts';
import { submit } from '../app/actions/submit-merge.ts';
import { sessionWith } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { QueuePage } from '../pages/queue.tsx';
import { useLoad } from '../widgets/use-load.ts';
import { Confirm, type Option } from './confirm.tsx';
import { useAgentMessages } from './merge-messages.ts';
import { TextDialog } from './text-dialog.tsx';

const NEXT_STRATEGY: Record<Strategy, Strategy> = { merge: 'squash', squash: 'rebase', rebase: 'merge' };
const MESSAGE_USES = { uncommitted: 'uncommitted work', merge: 'merge commit', squash: 'squash' };

type Defaults = Results['mergeDefaults'];

/** What the server says would land, and how. */
type MergeFacts = Defaults & {
  /** By session id. */
  ofEach: Record<string, Defaults | undefined>;
  /** The places' settings name different strategies. */
  isDivided: boolean;
  work?: Work;
  unsentComments: number;
  /** Those that run in its splits, and keep its worktree. */
  editors?: string[];
};

interface MergeProps {
  ui: Ui;
  sessions: [SessionInfo, ...SessionInfo[]];
  chosen?: MergeOptions;
  /** From before the message was edited. */
  known?: MergeFacts;
  /** The session whose message that was. */
  startAt?: number;
  /** The user was looking at only a part of what will land. */
  isBeyondView?: boolean;
}

export function merge(ui: Ui, focused: SessionInfo): void {
  // A page shows one session and hides the marks.
  const marked = ui.state.dialog?.kind === 'page' ? [] : markedAndStarted(ui.state);
  const meant = marked.length > 0 ? marked : [focused];
  // Panes that share a worktree share its merge.
  const worktrees = uniqWith(meant, (one, other) => one.host === other.host && one.path === other.path);
  const [first, ...rest] = worktrees.filter(({ isolated }) => isolated);
  if (first) openMerge({ ui, sessions: [first, ...rest] });
  else ui.say(`${fullName(meant[0] ?? focused)} runs in the main checkout, so it has nothing to merge.`);
}

export function mergeThese(ui: Ui, sessions: MergeProps['sessions']): void {
  openMerge({ ui, sessions });
}

export function mergeBeyondView(ui: Ui, session: SessionInfo): void {
  openMerge({ ui, sessions: [session], isBeyondView: true });
}

/** With the options of its last merge, if that failed. */
export function mergeAgain(ui: Ui, session: SessionInfo): void {
  const failed = ui.state.queue?.items.findLast((item) => item.session === session.id && item.error);
  openMerge({ ui, sessions: [session], chosen: failed?.options });
}

export function openQueue(ui: Ui): void {
  // With the options that it failed with. It asks, since its agent may be halfway through a fix.
  const retry = ({ session: id, options }: QueueItem): void => {
    const session = sessionWith(ui.state, id);
    if (session) openMerge({ ui, sessions: [session], chosen: options });
  };
  ui.update({ message: null });
  ui.open('page', <QueuePage ui={ui} onRetry={retry} onReopen={() => openQueue(ui)} />);
}

function openMerge(props: MergeProps): void {
  const [first, second] = props.sessions;
  props.ui.open('confirm', <MergeDialog {...props} />, { session: second ? undefined : first.id });
}

/** The question before a merge. It is up at once, and fills in when the server has answered. */
function MergeDialog({ ui, sessions, chosen = {}, known, startAt = 0, isBeyondView }: MergeProps): ReactElement {
  const [first] = sessions;
  const isSingle = sessions.length === 1;
  const [options, setOptions] = useState(chosen);
  const { value: facts = known, error } = useLoad(async () => known ?? readFacts(ui.client, sessions));
  const [at, moveTo] = useState(startAt);
  const agents = useAgentMessages(ui, (id, message) => ui.commitMessages.set(id, message));
  const { keep, noCheck, each, withLarge } = options;
  const { large = [], editors = [], work, checkCommand } = facts ?? {};
  const strategy = options.strategy ?? facts?.strategy ?? 'merge';
  const drafts = sessions.map(({ id }) => draftOf(ui, id, options, facts?.ofEach[id]));
  const [current = first, draft] = [sessions[at], drafts[at]];
  const leftOut = withLarge ? [] : large;
  const keepsWorktree = keep || leftOut.length > 0 || editors.length > 0;
  const isEmpty = work !== undefined && !hasWork(work);

  const editMessage = (): void => {
    if (!draft) return;
    const title = `Message for the ${MESSAGE_USES[draft.use]} of ${fullName(current)}`;
    const save = (text: string): unknown => ui.commitMessages.set(current.id, text === draft.plain ? '' : text);
    const goBack = (): void => openMerge({ ui, sessions, chosen: options, known: facts, startAt: at, isBeyondView });
    ui.open('form', <TextDialog title={title} text={draft.text} onChange={save} onDone={goBack} />);
  };
  const askAgents = (): void => {
    // What has been written already is replaced only for the session that is pointed at, once the rest have theirs.
    const plain = sessions.filter(({ id }, index) => drafts[index] && !drafts[index].own && !agents.failed.has(id));
    const asked = plain.length > 0 ? plain : draft ? [current] : [];
    agents.ask(
      asked.map(({ id }) => id),
      options.strategy,
    );
  };
  const option = (key: string, label: string, value: Option['value'], change: MergeOptions): Option => {
    return { key, label, value, onKey: () => setOptions({ ...options, ...change }) };
  };
  const placeWord = sessions.some(({ project }) => project !== first.project) ? 'project' : 'machine';
  const shownStrategy = facts?.isDivided && !options.strategy ? `each ${placeWord}'s own` : strategy;
  const largeFiles = `${withLarge ? 'lands' : 'left out'}: ${abridged(large, 3).join(', ')}`;
  const rows = [
    option('s', 'strategy', shownStrategy, { strategy: NEXT_STRATEGY[strategy] }),
    {
      key: 'e',
      label: 'edit message',
      value: draft ? summaryOf(draft.text) : 'none is needed',
      maxLines: 2,
      onKey: editMessage,
    },
    agents.waiting > 0
      ? { key: 'a', label: 'stop', value: `waiting for ${plural(agents.waiting, 'agent')}…`, onKey: agents.stop }
      : {
          key: 'a',
          label: isSingle ? 'ask its agent' : 'ask agents',
          value: 'to write it from the diff',
          onKey: askAgents,
        },
    option('k', 'keep worktree', keep || (keepsWorktree && `yes, for ${editors[0] ?? 'the large files'}`), {
      keep: !keep,
    }),
    large.length > 0 && option('l', 'large files', largeFiles, { withLarge: !withLarge }),
    !!checkCommand && option('c', 'check', noCheck ? 'skipped' : checkCommand, { noCheck: !noCheck }),
    !!checkCommand &&
      !isSingle &&
      option('t', 'check what', each ? 'every step' : 'all together, once', { each: !each }),
  ];

  const describe = (): string => {
    if (error) return error.message;
    const order =
      placesOf(sessions).length > 1 ? `Each ${placeWord} lands its own, in this order.` : 'They land in this order.';
    if (!isSingle) return `${order} One that fails is set aside.`;
    if (!facts) return 'Looking…';
    if (isEmpty) return 'It has no changes.';
    if (keepsWorktree) return 'Its worktree and branch stay.';
    if (first.adopted)
      return `The folder that you adopted is then removed.${first.keepsBranch ? ' Its branch stays.' : ''}`;
    return first.keepsBranch
      ? 'Its worktree is then removed. Its branch stays.'
      : 'Its worktree and branch are then removed.';
  };
  const onYes = (): Promise<void> => {
    ui.update({ marked: ui.state.marked.filter((id) => isSingle && id !== first.id) });
    const own = sessions.flatMap(({ id }, index) => (drafts[index]?.own ? [[id, drafts[index].own]] : []));
    const message = isSingle && draft?.own ? undefined : options.message;
    return submit(ui, sessions, { ...options, message, messages: Object.fromEntries(own) }, openQueue);
  };
  const warning = !isEmpty && warningFor(sessions, keepsWorktree, facts?.unsentComments, isBeyondView);
  const target = options.into ?? (sessions.every((each) => each.target === first.target) && first.target);
  return (
    <Confirm
      title={`Merge ${isSingle ? fullName(first) : plural(sessions.length, 'session')}${target ? ` into ${target}` : ''}?`}
      work={work && !isEmpty ? without(work, leftOut) : undefined}
      items={isSingle ? undefined : describeEach(sessions, drafts)}
      pointer={isSingle ? undefined : { at, moveTo }}
      options={rows}
      warning={compact([agents.failure, warning]).join(' ')}
      text={describe()}
      verb="merge"
      onYes={onYes}
    />
  );
}

/** The message of the one commit that stands for a session's work. */
interface Draft {
  use: keyof typeof MESSAGE_USES;
  plain: string;
  /** What the user or the agent has written. */
  own?: string;
  text: string;
}

/** Nothing if no such commit will be made. Until the server has answered, one is taken to be. */
function draftOf(ui: Ui, id: string, options: MergeOptions, defaults?: Defaults): Draft | undefined {
  const strategy = options.strategy ?? defaults?.strategy;
  const { messages } = defaults ?? {};
  const isClean = messages?.uncommitted === null;
  const use = strategy === 'squash' ? 'squash' : strategy === 'merge' && isClean ? 'merge' : 'uncommitted';
  const plain = messages ? messages[use] : '';
  if (plain === null) return undefined;
  const own = (ui.commitMessages.get(id) ?? options.messages?.[id])?.trim() || undefined;
  return { use, plain, own, text: own ?? options.message ?? plain };
}

function summaryOf(message: string): string {
  const [subject = '', ...body] = nonEmptyLines(message);
  return body.length > 0 ? `${subject} (+${plural(body.length, 'line')})` : subject;
}

function placesOf(sessions: SessionInfo[]): CallOptions[] {
  return uniqWith(
    sessions.map(({ host = null, project }) => ({ host, project })),
    isEqual,
  );
}

async function readFacts(client: Client, sessions: SessionInfo[]): Promise<MergeFacts> {
  const session = sessions.length === 1 ? sessions[0]?.id : undefined;
  const [defaults, each, inspection, review] = await Promise.all([
    // Each project and machine has settings of its own.
    Promise.all(placesOf(sessions).map((place) => client.call('mergeDefaults', { session }, place))),
    // What is wrong with one session is for its merge to report.
    session
      ? undefined
      : Promise.all(sessions.map(({ id }) => client.call('mergeDefaults', { session: id }).catch(() => undefined))),
    session ? client.call('inspect', { session }) : undefined,
    session ? client.call('comments', { session }) : undefined,
  ]);
  const [first] = defaults as [Defaults];
  return {
    ...first,
    ofEach: Object.fromEntries(sessions.map(({ id }, index) => [id, (each ?? defaults)[index]])),
    checkCommand: uniq(defaults.flatMap(({ checkCommand }) => checkCommand ?? [])).join(', ') || null,
    isDivided: defaults.some(({ strategy }) => strategy !== first.strategy),
    work: inspection?.work ? { ...inspection.work, ignored: [] } : undefined,
    editors: inspection?.editors,
    unsentComments: review?.comments.length ?? 0,
  };
}

function without(work: Work, leftOut: string[]): Work {
  const isLeftOut = withinAny(leftOut);
  const landing = (paths: string[]): string[] => paths.filter((path) => !isLeftOut(path));
  return { ...work, edited: landing(work.edited), untracked: landing(work.untracked) };
}

function describeEach(sessions: SessionInfo[], drafts: (Draft | undefined)[]): string[] {
  const column = (textOf: (each: SessionInfo) => string): string[] => {
    const texts = sessions.map(textOf);
    return texts.map((text) => padded(text, Math.max(...texts.map(widthOf))));
  };
  const [names, counts] = [column(fullName), column(describeCounts)];
  return sessions.map((each, index) => {
    const rivals = each.conflictsWith.flatMap((name) => namedBy(each, name, sessions.slice(0, index)) ?? []);
    const forecast = rivals.length > 0 ? `would conflict with ${rivals.map(fullName).join(', ')}` : '';
    const target = sessions.some((other) => other.target !== each.target) ? `→ ${each.target}` : '';
    const { use, own, text = '' } = drafts[index] ?? {};
    const subject = own || use !== 'merge' ? (nonEmptyLines(text)[0] ?? '') : '';
    return compact([names[index], target, counts[index], forecast, subject]).join('  ');
  });
}

function warningFor(sessions: SessionInfo[], keepsWorktree: boolean, unsentComments = 0, isBeyondView = false): string {
  const namesOf = (some: SessionInfo[]): string => some.map(fullName).join(', ');
  const working = sessions.filter(({ state }) => state === 'working');
  const running = keepsWorktree ? [] : sessions.filter(({ state }) => !hasEnded(state));
  const conflicting = sessions.filter(({ conflictsWithTarget }) => conflictsWithTarget);
  const warnings = [
    isBeyondView && 'All of its work lands, not only the part that the review showed.',
    working.length === 1 && `${namesOf(working)} is still working, so its work may be half done.`,
    working.length > 1 && `${namesOf(working)} are still working, so their work may be half done.`,
    running.length > 0 && sessions.length === 1 && 'It is still running, and will be stopped.',
    running.length > 0 && sessions.length > 1 && `${running.length} still running will be stopped.`,
    unsentComments > 0 && `You have ${plural(unsentComments, 'unsent comment')} on it.`,
    conflicting.length === 1 && `${namesOf(conflicting)} would conflict with its target.`,
    conflicting.length > 1 && `${namesOf(conflicting)} would conflict with their targets.`,
  ];
  return warnings.filter(Boolean).join(' ');
}
