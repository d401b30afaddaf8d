import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { unlessFailing } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { writePrivately } from '../../base/state-file.ts';
import type { Size } from '../../protocol/api.ts';
import type { Appearance } from '../../protocol/methods/panes.ts';
import { appearance } from '../../protocol/methods/panes.ts';
import type { Log } from '../process/log.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** A client that shows panes. */
export interface Screen {
  /** Undefined unless it shows that session. */
  sizeOf(session: Session): Size | undefined;
  /** Another client is now the active one. */
  tellOvertaken(): void;
  copy(text: string): void;
  ring(session: Session): void;
}

/**
 * The clients that show panes. Where only one of them can count, as for a pane's size, its colours and the clipboard,
 * it is the one that was used last.
 */
export class ActiveClient {
  /** The one used last comes last. */
  private viewers: Screen[] = [];
  private appearance: Appearance;
  private readonly saves = new Queue();
  private readonly path: string;

  constructor(
    project: Project,
    private readonly sessions: Sessions,
    private readonly log: Log,
  ) {
    this.path = join(project.stateDir, 'terminal.json');
    // An agent asks for the colours as it starts, which may be before any client has attached to this server.
    const stored = unlessFailing(() => appearance.parse(JSON.parse(readFileSync(this.path, 'utf8')).appearance));
    this.appearance = stored ?? {};
    sessions.on('open', (session) => this.follow(session));
    for (const session of sessions.all) this.follow(session);
  }

  /** A client that has just come counts as used. */
  join(viewer: Screen): void {
    if (!this.viewers.includes(viewer)) this.use(viewer);
  }

  use(viewer: Screen): void {
    const last = this.viewers.at(-1);
    if (last === viewer) return;
    this.viewers = [...this.viewers.filter((each) => each !== viewer), viewer];
    last?.tellOvertaken();
    this.fit();
  }

  leave(viewer: Screen): void {
    if (!this.viewers.includes(viewer)) return;
    this.viewers = this.viewers.filter((each) => each !== viewer);
    this.fit();
  }

  shows(session: Session): boolean {
    return this.viewers.some((viewer) => viewer.sizeOf(session));
  }

  /** Gives each pane that is shown its size. */
  fit(): void {
    for (const session of this.sessions.all) {
      const size = this.viewers.map((viewer) => viewer.sizeOf(session)).findLast(Boolean);
      if (size) session.resize(size);
    }
  }

  /** What a terminal leaves unsaid stays as the last one told it. */
  describe(told: Appearance): void {
    const merged = { ...this.appearance, ...told };
    if (isDeepStrictEqual(merged, this.appearance)) return;
    this.appearance = merged;
    for (const session of this.sessions.all) session.setAppearance(merged);
    this.saves
      .run(() => writePrivately(this.path, JSON.stringify({ version: 1, appearance: merged })))
      .catch((error: unknown) => this.log.error('saving the colours of the terminal', error));
  }

  private follow(session: Session): void {
    session.setAppearance(this.appearance);
    session.on('copy', (text) => this.viewers.at(-1)?.copy(text));
    session.on('bell', () => {
      for (const viewer of this.viewers) viewer.ring(session);
    });
  }
}
