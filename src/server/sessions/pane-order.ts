import { partition } from 'es-toolkit';
import type { Session } from './session.ts';

/** The order of a project's panes. One that is arriving has its place from the start, however long its worktree takes. */
export class PaneOrder {
  private readonly sessions = new Map<string, Session>();
  private readonly branches = new Map<Session, string>();

  /** Those whose worktrees are still being made, and the branch that each is to have. They can only be seen. */
  get arriving(): ReadonlyMap<Session, string> {
    return this.branches;
  }

  /** Each is followed by its splits, and then by those that it started. */
  get inOrder(): Session[] {
    const all = [...this.sessions.values()];
    const ownerOf = ({ record }: Session): Session | undefined => this.sessions.get(record.beside ?? '');
    const above = (session: Session): Session | undefined =>
      ownerOf(session) ?? this.sessions.get(session.record.parent ?? '');
    if (!all.some(above)) return all;
    const splitsFirst = partition(all, (session) => !!ownerOf(session)).flat();
    const withThoseBelow = (session: Session): Session[] => [
      session,
      ...splitsFirst.filter((other) => above(other) === session).flatMap(withThoseBelow),
    ];
    return all.filter((session) => !above(session)).flatMap(withThoseBelow);
  }

  expect(session: Session, branch: string): void {
    this.sessions.set(session.record.id, session);
    this.branches.set(session, branch);
  }

  add(session: Session): void {
    this.sessions.set(session.record.id, session);
    this.branches.delete(session);
  }

  /** Tells whether it had a place. */
  remove(session: Session): boolean {
    this.branches.delete(session);
    return this.sessions.delete(session.record.id);
  }
}
