import { reportOf } from '../../base/errors.ts';
import { withinAny } from '../../base/files.ts';
import { abridged, plural } from '../../base/text.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { LandingResults, MergeOptions, QueueItem, Strategy } from '../../protocol/landing.ts';
import type { Work } from '../../protocol/model.ts';
import { hasEnded, type SessionInfo } from '../../protocol/model.ts';
import { describeCounts } from '../../protocol/outcomes.ts';
import { hasWork } from '../../protocol/work.ts';
import type { Confirmation, Option } from '../dialogs/dialog.ts';
import { markedSessions } from '../marks.ts';
import type { Ui } from '../ui.ts';
import { submit } from './submit.ts';

const NEXT_STRATEGY: Record<Strategy, Strategy> = { merge: 'squash', squash: 'rebase', rebase: 'merge' };

export async function merge(ui: Ui, focused: SessionInfo): Promise<void> {
  // A page shows one session and hides the marks.
  const meant = ui.state.dialog?.kind === 'page' ? [] : markedSessions(ui.state);
  const chosen = meant.length > 0 ? meant : [focused];
  // Panes that share a worktree share its merge.
  const [first, ...rest] = chosen.filter(
    ({ isolated, host, path }, index) =>
      isolated && chosen.findIndex((other) => other.host === host && other.path === path) === index,
  );
  if (!first) return ui.say(`${fullName(chosen[0] ?? focused)} runs in the main checkout, so it has nothing to merge.`);
  await new MergeDialog(ui, first, rest).open();
}

/** With the options that it failed with. It asks, since its agent may be halfway through a fix. */
export async function mergeAgain(ui: Ui, { session: id, options }: QueueItem): Promise<void> {
  const session = ui.state.sessions.find((each) => each.id === id);
  if (session) await new MergeDialog(ui, session, [], { ...options }).open();
}

function listed(sessions: SessionInfo[], singular: string, several: string): string | false {
  return sessions.length > 0 && `${sessions.map(fullName).join(', ')} ${sessions.length > 1 ? several : singular}`;
}

/** The question before a merge. It is up at once, and fills in when the server has said what would land and how. */
class MergeDialog {
  private readonly sessions: SessionInfo[];
  private unsentComments = 0;
  private defaults?: LandingResults['mergeDefaults'];
  /** The machines' settings name different strategies. */
  private isDivided = false;
  private found: Partial<Confirmation> = {};
  private work?: Work;

  constructor(
    private readonly ui: Ui,
    private readonly first: SessionInfo,
    rest: SessionInfo[],
    private readonly options: MergeOptions = {},
  ) {
    this.sessions = [first, ...rest];
  }

  private get isSingle(): boolean {
    return this.sessions.length === 1;
  }

  private get hosts(): (string | null)[] {
    return [...new Set(this.sessions.map(({ host }) => host ?? null))];
  }

  private get strategy(): Strategy {
    return this.options.strategy ?? this.defaults?.strategy ?? 'merge';
  }

  private get message(): string | undefined {
    return (this.isSingle && this.ui.messages.get(this.first.id)?.trim()) || this.options.message;
  }

  async open(): Promise<void> {
    const { client } = this.ui;
    const session = this.isSingle ? this.first.id : undefined;
    if (session) this.found = { text: 'Looking…' };
    this.show();
    try {
      const [defaults, inspection, review] = await Promise.all([
        this.readDefaults(session),
        session ? client.call('inspect', { session }) : undefined,
        session ? client.call('comments', { session }) : undefined,
      ]);
      this.unsentComments = review?.comments.length ?? 0;
      const work = inspection?.work ? { ...inspection.work, ignored: [] } : undefined;
      this.work = work;
      this.defaults = defaults;
      this.found = work && !hasWork(work) ? { text: 'It has no changes.', warning: undefined } : {};
    } catch (error) {
      this.found = { text: reportOf(error).message };
    }
    const { dialog } = this.ui.state;
    if (dialog?.kind === 'confirm' && dialog.onYes === this.onYes) this.show();
  }

  /** Each machine has settings of its own. */
  private async readDefaults(session?: string): Promise<LandingResults['mergeDefaults']> {
    const all = await Promise.all(
      this.hosts.map((host) => this.ui.client.call('mergeDefaults', { session }, { host })),
    );
    const [{ strategy, messages, large }] = all as [LandingResults['mergeDefaults']];
    const checks = new Set(all.flatMap(({ checkCommand }) => checkCommand ?? []));
    this.isDivided = all.some((other) => other.strategy !== strategy);
    return { strategy, messages, large, checkCommand: [...checks].join(', ') || null };
  }

  private readonly onYes = async (): Promise<void> => {
    const { ui, sessions } = this;
    ui.update({ marked: ui.state.marked.filter((id) => this.isSingle && id !== this.first.id) });
    await submit(ui, sessions, { ...this.options, message: this.message });
  };

  private show(): void {
    const { sessions, isSingle } = this;
    const { id } = this.first;
    const name = fullName(this.first);
    const target = this.options.into ?? this.first.target;
    const into =
      target && (this.options.into || sessions.every((each) => each.target === target)) ? ` into ${target}` : '';
    const width = Math.max(...sessions.map((each) => fullName(each).length));
    const rowOf = (each: SessionInfo, index: number): string => {
      const rivals = sessions
        .slice(0, index)
        .filter((earlier) => earlier.host === each.host && each.conflictsWith.includes(earlier.name));
      const forecast = rivals.length > 0 ? `  would conflict with ${rivals.map(fullName).join(', ')}` : '';
      return `${fullName(each).padEnd(width)}  ${describeCounts(each)}${forecast}`;
    };
    const order = this.hosts.length > 1 ? 'Each machine lands its own, in this order.' : 'They land in this order.';
    const text = isSingle ? 'Its worktree and branch are then removed.' : `${order} One that fails is set aside.`;
    this.ui.update({
      dialog: {
        kind: 'confirm',
        title: `Merge ${isSingle ? name : plural(sessions.length, 'session')}${into}?`,
        session: isSingle ? id : undefined,
        items: isSingle ? undefined : sessions.map(rowOf),
        options: this.rows(),
        warning: this.warning(),
        text: isSingle && this.keepsWorktree ? 'Its worktree and branch stay.' : text,
        verb: 'merge',
        onYes: this.onYes,
        work: this.workToLand(),
        ...this.found,
      },
    });
  }

  private get leftOut(): string[] {
    return this.options.withLarge ? [] : (this.defaults?.large ?? []);
  }

  private get keepsWorktree(): boolean {
    return this.options.keep || this.leftOut.length > 0;
  }

  private workToLand(): Work | undefined {
    const { work } = this;
    const isLeftOut = withinAny(this.leftOut);
    const landing = (paths: string[]): string[] => paths.filter((path) => !isLeftOut(path));
    return work && hasWork(work)
      ? { ...work, edited: landing(work.edited), untracked: landing(work.untracked) }
      : undefined;
  }

  private warning(): string | undefined {
    const { sessions, isSingle } = this;
    const working = sessions.filter(({ state }) => state === 'working');
    const running = this.keepsWorktree ? [] : sessions.filter(({ state }) => !hasEnded(state));
    const conflicting = sessions.filter(({ conflictsWithTarget }) => conflictsWithTarget);
    const stopped = isSingle
      ? 'It is still running, and will be stopped.'
      : `${running.length} still running will be stopped.`;
    const warnings = [
      listed(
        working,
        'is still working, so its work may be half done.',
        'are still working, so their work may be half done.',
      ),
      running.length > 0 && stopped,
      this.unsentComments > 0 && `You have ${plural(this.unsentComments, 'unsent comment')} on it.`,
      listed(conflicting, 'would conflict with its target.', 'would conflict with their targets.'),
    ];
    return warnings.filter(Boolean).join(' ') || undefined;
  }

  private rows(): Option[] {
    const { strategy, message, defaults } = this;
    const { keep, noCheck, withLarge } = this.options;
    const large = abridged(defaults?.large ?? [], 3).join(', ');
    const setting = (changes: MergeOptions) => (): void => {
      Object.assign(this.options, changes);
      this.show();
    };
    const [subject = ''] = (message ?? this.standardMessage()).split('\n');
    const unasked = this.keepsWorktree ? 'yes, for the large files' : 'no';
    const rows = [
      {
        key: 's',
        label: 'strategy',
        value: this.isDivided && !this.options.strategy ? "each machine's own" : strategy,
        onKey: setting({ strategy: NEXT_STRATEGY[strategy] }),
      },
      this.isSingle && { key: 'e', label: 'edit message', value: subject, onKey: () => this.editMessage() },
      { key: 'k', label: 'keep worktree', value: keep ? 'yes' : unasked, onKey: setting({ keep: !keep }) },
      large !== '' && {
        key: 'l',
        label: 'large files',
        value: `${withLarge ? 'lands' : 'left out'}: ${large}`,
        onKey: setting({ withLarge: !withLarge }),
      },
      !!defaults?.checkCommand && {
        key: 'c',
        label: 'check',
        value: noCheck ? 'skipped' : defaults.checkCommand,
        onKey: setting({ noCheck: !noCheck }),
      },
    ];
    return rows.filter((row) => row !== false);
  }

  private standardMessage(): string {
    return this.defaults?.messages?.[this.strategy] ?? '';
  }

  private editMessage(): void {
    const { ui, first, strategy } = this;
    const standard = this.standardMessage();
    ui.update({
      dialog: {
        kind: 'text',
        title: `Message for ${{ merge: 'the merge commit', squash: 'the squash', rebase: 'its uncommitted work' }[strategy]}`,
        field: { before: this.message ?? standard, after: '' },
        onChange: (text) => ui.messages.set(first.id, text === standard ? '' : text),
        onDone: () => this.show(),
      },
    });
  }
}
