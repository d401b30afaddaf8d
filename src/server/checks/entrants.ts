import { uniqBy } from 'es-toolkit';
import { parentAmong } from '../../worktree/children/parent.ts';
import type { Repository } from '../../worktree/repository.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import { nameFor } from '../sessions/names.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Entrant } from './combined/check-together.ts';

function entrantOf(session: Session, worktree: Worktree, isNamed: boolean): Entrant {
  const { id, name } = session.record;
  const unread = { tree: null, targetCommit: null, error: null };
  const checked = { session: id, name, target: worktree.target, state: 'unchecked' as const, ...unread };
  return { session, worktree, isNamed, checked };
}

/** One session for each worktree: those that are named, or else all. */
export function chooseEntrants({ store }: Repository, sessions: Sessions, namesOrIds?: string[]): Entrant[] {
  const speakerOf = (worktree: Worktree | undefined): Entrant[] => {
    const session = worktree && !isNonGit(worktree) && sessions.find(nameFor(sessions, worktree) ?? '');
    return session ? [entrantOf(session, worktree, false)] : [];
  };
  const named = namesOrIds?.map((each) => sessions.require(each));
  const entrants =
    named?.map((session) => entrantOf(session, session.requireWorktree('check'), true)) ??
    sessions.all.flatMap(({ worktree }) => speakerOf(worktree));
  // A child's work goes into its parent's files, so it is checked with those.
  const parentsOf = ({ worktree }: Entrant): Entrant[] =>
    speakerOf(parentAmong(store.worktrees, worktree)).flatMap((parent) => [parent, ...parentsOf(parent)]);
  return uniqBy([...entrants, ...entrants.flatMap(parentsOf)], ({ worktree }) => worktree.id);
}
