import { isEqual, uniq, uniqWith } from 'es-toolkit';
import { type ReactElement, useState } from 'react';
import { withinAny } from '../../base/files.ts';
import { abridged, plural } from '../../base/text.ts';
import type { CallOptions, Client } from '../../client/client.ts';
import type { Results } from '../../protocol/api.ts';
import { describeCounts } from '../../protocol/describe-results.ts';
import { fullName, namedBy } from '../../protocol/host-names.ts';
import type { MergeOptions, QueueItem, Strategy } from '../../protocol/methods/landing.ts';
import { hasEnded, hasWork, type SessionInfo, type Work } from '../../protocol/sessions.ts';
import { markedSessions } from '../app/actions/marked.ts';
import { submit } from '../app/actions/submit-merge.ts';
import { sessionWith } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { QueuePage } from '../pages/queue.tsx';
import { useLoad } from '../widgets/use-load.ts';
import { Confirm, type Option } from './confirm.tsx';
import { TextDialog } from './text-dialog.tsx';

const NEXT_STRATEGY: Record<Strategy, Strategy> = { merge: 'squash', squash: 'rebase', rebase: 'merge' };
const MESSAGE_USES: Record<Strategy, string> = {
  merge: 'the merge commit',
  squash: 'the squash',
  rebase: 'its uncommitted work',
};

/** What the server says would land, and how. */
type MergeFacts = Results['mergeDefaults'] & {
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
  /** The user was looking at only a part of what will land. */
  isBeyondView?: boolean;
}

export function merge(ui: Ui, focused: SessionInfo): void {
  // A page shows one session and hides the marks.
  const marked = ui.state.dialog?.kind === 'page' ? [] : markedSessions(ui.state);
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
function MergeDialog({ ui, sessions, chosen = {}, known, isBeyondView }: MergeProps): ReactElement {
  const [first] = sessions;
  const isSingle = sessions.length === 1;
  const [options, setOptions] = useState(chosen);
  const { value: facts = known, error } = useLoad(async () => known ?? readFacts(ui.client, sessions));
  const { keep, noCheck, withLarge } = options;
  const { large = [], editors = [], work, checkCommand } = facts ?? {};
  const strategy = options.strategy ?? facts?.strategy ?? 'merge';
  const standardMessage = facts?.messages?.[strategy] ?? '';
  const message = (isSingle && ui.commitMessages.get(first.id)?.trim()) || options.message;
  const leftOut = withLarge ? [] : large;
  const keepsWorktree = keep || leftOut.length > 0 || editors.length > 0;
  const isEmpty = work !== undefined && !hasWork(work);

  const editMessage = (): void => {
    const title = `Message for ${MESSAGE_USES[strategy]}`;
    const save = (text: string): unknown => ui.commitMessages.set(first.id, text === standardMessage ? '' : text);
    const goBack = (): void => openMerge({ ui, sessions, chosen: options, known: facts, isBeyondView });
    ui.open('form', <TextDialog title={title} text={message ?? standardMessage} onChange={save} onDone={goBack} />);
  };
  const option = (key: string, label: string, value: Option['value'], change: MergeOptions): Option => {
    return { key, label, value, onKey: () => setOptions({ ...options, ...change }) };
  };
  const [subject = ''] = (message ?? standardMessage).split('\n');
  const placeWord = sessions.some(({ project }) => project !== first.project) ? 'project' : 'machine';
  const shownStrategy = facts?.isDivided && !options.strategy ? `each ${placeWord}'s own` : strategy;
  const largeFiles = `${withLarge ? 'lands' : 'left out'}: ${abridged(large, 3).join(', ')}`;
  const rows = [
    option('s', 'strategy', shownStrategy, { strategy: NEXT_STRATEGY[strategy] }),
    isSingle && { key: 'e', label: 'edit message', value: subject, onKey: editMessage },
    option('k', 'keep worktree', keep || (keepsWorktree && `yes, for ${editors[0] ?? 'the large files'}`), {
      keep: !keep,
    }),
    large.length > 0 && option('l', 'large files', largeFiles, { withLarge: !withLarge }),
    !!checkCommand && option('c', 'check', noCheck ? 'skipped' : checkCommand, { noCheck: !noCheck }),
  ];

  const describe = (): string => {
    if (error) return error.message;
    const order =
      placesOf(sessions).length > 1 ? `Each ${placeWord} lands its own, in this order.` : 'They land in this order.';
    if (!isSingle) return `${order} One that fails is set aside.`;
    if (!facts) return 'Looking…';
    if (isEmpty) return 'It has no changes.';
    return keepsWorktree ? 'Its worktree and branch stay.' : 'Its worktree and branch are then removed.';
  };
  const onYes = (): Promise<void> => {
    ui.update({ marked: ui.state.marked.filter((id) => isSingle && id !== first.id) });
    return submit(ui, sessions, { ...options, message }, openQueue);
  };
  const target = options.into ?? (sessions.every((each) => each.target === first.target) && first.target);
  return (
    <Confirm
      title={`Merge ${isSingle ? fullName(first) : plural(sessions.length, 'session')}${target ? ` into ${target}` : ''}?`}
      work={work && !isEmpty ? without(work, leftOut) : undefined}
      items={isSingle ? undefined : describeEach(sessions)}
      options={rows}
      warning={isEmpty ? undefined : warningFor(sessions, keepsWorktree, facts?.unsentComments, isBeyondView)}
      text={describe()}
      verb="merge"
      onYes={onYes}
    />
  );
}

function placesOf(sessions: SessionInfo[]): CallOptions[] {
  return uniqWith(
    sessions.map(({ host = null, project }) => ({ host, project })),
    isEqual,
  );
}

async function readFacts(client: Client, sessions: SessionInfo[]): Promise<MergeFacts> {
  const session = sessions.length === 1 ? sessions[0]?.id : undefined;
  const [defaults, inspection, review] = await Promise.all([
    // Each project and machine has settings of its own.
    Promise.all(placesOf(sessions).map((place) => client.call('mergeDefaults', { session }, place))),
    session ? client.call('inspect', { session }) : undefined,
    session ? client.call('comments', { session }) : undefined,
  ]);
  const [first] = defaults as [Results['mergeDefaults']];
  return {
    ...first,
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

function describeEach(sessions: SessionInfo[]): string[] {
  const width = Math.max(...sessions.map((each) => fullName(each).length));
  return sessions.map((each, index) => {
    const rivals = each.conflictsWith.flatMap((name) => namedBy(each, name, sessions.slice(0, index)) ?? []);
    const forecast = rivals.length > 0 ? `  would conflict with ${rivals.map(fullName).join(', ')}` : '';
    const target = sessions.some((other) => other.target !== each.target) ? `→ ${each.target}  ` : '';
    return `${fullName(each).padEnd(width)}  ${target}${describeCounts(each)}${forecast}`;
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
