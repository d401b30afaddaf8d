import { type ActivityLine, describeActivity } from '../protocol/activity-words.ts';
import { fullName } from '../protocol/host-names.ts';
import { hasEnded, type SessionInfo } from '../protocol/model.ts';
import { type Drawing, leavesPage, type Page, readingHints, scrollFor } from './dialogs/page.ts';
import { PageFrame } from './dialogs/page-frame.ts';
import type { Regions } from './draw/regions.ts';
import { PLAIN, type Style } from './draw/sgr.ts';
import { BOLD, DIM, glyphsOf, styled } from './draw/spans.ts';
import type { Rect } from './geometry.ts';
import type { Input } from './input/decoder.ts';
import { nameIn } from './input/key-names.ts';
import { fit } from './text.ts';
import type { Ui } from './ui.ts';

/** The guard writes its log without the server, so no event says that it has grown. */
const REFRESH_MS = 1000;
/** The guard's line and the gap under it, which do not scroll. */
const GUARD_ROWS = 2;
const BLANK: ActivityLine = { text: '', tone: 'plain' };

const TONES: Record<ActivityLine['tone'], Style> = {
  heading: BOLD,
  plain: PLAIN,
  quiet: DIM,
  flagged: styled('yellow'),
  denied: styled('red'),
};

/** An indented line, which gives a reason, is wrapped to be read in full. The others are cut when they are drawn. */
function wrapped(line: ActivityLine, columns: number): ActivityLine[] {
  const indent = /^ {4,}/.exec(line.text)?.[0];
  if (!indent) return [line];
  const room = columns - indent.length;
  const parts = line.text.match(new RegExp(`\\S.{0,${room - 1}}(?=\\s|$)|\\S{${room}}`, 'gs')) ?? [];
  return parts.map((part) => ({ ...line, text: indent + part }));
}

function describeGuard({ agent, isolated, guarded, unguarded, state }: SessionInfo): ActivityLine {
  if (hasEnded(state) || state === 'setup') return { text: 'It is not running.', tone: 'quiet' };
  if (guarded) return { text: 'Guarded: its tools may not write elsewhere in the repository.', tone: 'quiet' };
  const why = isolated ? `Spinney has no hooks for ${agent}` : 'it runs in the main checkout';
  return { text: `Unguarded: ${unguarded ?? why}.`, tone: unguarded ? 'flagged' : 'quiet' };
}

class ActivityPage implements Page {
  readonly kind = 'page';
  private lines?: ActivityLine[];
  private top = 0;
  private rows = 1;

  constructor(
    private readonly ui: Ui,
    private session: SessionInfo,
  ) {}

  async follow(): Promise<void> {
    const { ui } = this;
    // What has been read stays while its host is offline.
    if (!this.lines || !this.session.offline) {
      const activity = await ui.client.call('activity', { session: this.session.id });
      this.lines = describeActivity(activity, activity.path);
    }
    if (ui.state.dialog !== this) return;
    ui.update({});
    setTimeout(() => ui.attempt(() => this.follow()), REFRESH_MS).unref();
  }

  input(input: Input): void {
    const name = nameIn(input);
    this.top += scrollFor(name, this.rows) ?? 0;
    this.ui.update(leavesPage(name) ? { dialog: null } : {});
  }

  draw(screen: Rect, regions: Regions): Drawing {
    const frame = new PageFrame(screen, regions);
    const inside = { ...frame.body, x: frame.body.x + 1, columns: frame.body.columns - 2 };
    this.session = this.ui.state.sessions.find(({ id }) => id === this.session.id) ?? this.session;
    const empty: ActivityLine = { text: this.lines ? 'The guard has seen nothing yet.' : 'Looking…', tone: 'plain' };
    const all = (this.lines?.length ? this.lines : [empty]).flatMap((line) => wrapped(line, inside.columns));
    this.rows = inside.rows - GUARD_ROWS;
    this.top = Math.max(0, Math.min(this.top, all.length - this.rows));
    const shown = [describeGuard(this.session), BLANK, ...all.slice(this.top, this.top + this.rows)];
    frame.chrome(
      { label: 'Activity', title: fullName(this.session), alert: '' },
      readingHints(all.length, this.top, this.rows),
    );
    frame.lines(
      inside,
      shown.map(({ text, tone }) => glyphsOf([[fit(text, inside.columns), TONES[tone]]])),
    );
    return { layers: frame.layers, cursor: null };
  }
}

export function showActivity(ui: Ui, session: SessionInfo): Promise<void> {
  const page = new ActivityPage(ui, session);
  ui.update({ dialog: page });
  return page.follow().catch((error: unknown) => {
    if (ui.state.dialog === page) ui.update({ dialog: null });
    throw error;
  });
}
