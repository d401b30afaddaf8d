// The second step of making a session: it gets a name and a place to run.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { exists, isWithin } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { shortId } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import { createWorktree } from '../../worktree/create/create.ts';
import { candidateNames, numbered } from '../../worktree/create/names.ts';
import { chooseWorktreeDir } from '../../worktree/create/worktree-dir.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { chooseName } from '../sessions/names.ts';
import type { NewSession, Sessions } from '../sessions/sessions.ts';
import { requireRoom, type SessionPlan } from './plan.ts';

export interface Provision {
  record: NewSession;
  /** It goes again if the session cannot start. */
  newWorktree?: Worktree;
  /** For the user, once nothing can refuse the start, and before its setup or its program has printed anything. */
  announcement?: string;
}

/** Call it with the lock held. */
export async function provision(sessions: Sessions, repository: Repository, plan: SessionPlan): Promise<Provision> {
  const { settings, place } = plan;
  if (place.kind === 'existing') {
    const name = await chooseName(sessions, repository, plan.name, numbered(place.defaultName));
    return { record: { ...plan.record, name, worktreeId: place.worktree?.id ?? null } };
  }
  const { start, noSetup } = place;
  // Again, since others may have started while the parent's files were read.
  requireRoom(sessions, settings);
  const candidates = candidateNames(plan.record.prompt ?? undefined);
  const name = await chooseName(sessions, repository, plan.name, candidates, settings);
  const newWorktree = await createWorktree(repository, { ...settings, name, start, noSetup });
  const record = { ...plan.record, name, worktreeId: newWorktree.id };
  if (newWorktree.hooked) return { record, newWorktree };
  const detail = [shortId(start.commit), start.difference].filter(Boolean).join(', ');
  const why = isWithin(newWorktree.path, settings.worktreeDir) ? '' : await explainPlace(repository.project, settings);
  return { record, newWorktree, announcement: `${name} starts from ${start.source} (${detail}).${why}` };
}

/** The first time, why worktrees do not lie where they usually do. It joins another notice, since the UI shows one at a time. */
async function explainPlace(project: Project, settings: Settings): Promise<string> {
  const told = join(project.stateDir, 'told-of-place');
  const home = (await exists(told)) ? undefined : await chooseWorktreeDir(project, settings);
  if (!home?.clash) return '';
  await writeFile(told, '');
  return ` Worktrees go in ${home.folder}, because ${home.clash} would trip over them inside the project. To choose the place, set "worktreeDir".`;
}
