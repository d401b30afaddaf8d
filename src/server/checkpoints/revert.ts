import { join, relative } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { listIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { checkpointsFolder } from '../../base/project.ts';
import { plural } from '../../base/text.ts';
import { ObjectStore } from '../../git/object-store.ts';
import { deleteAll } from '../../os/bulk-files.ts';
import type { Params } from '../../protocol/api.ts';
import type { Repository } from '../../worktree/repository.ts';
import { withComparison } from '../../worktree/review/comparison.ts';
import type { Workplace } from '../../worktree/review/conversions.ts';
import { hunksIn } from '../../worktree/review/hunks.ts';
import { type FileEdit, planRevert, planUndo } from '../../worktree/review/revert.ts';
import { TemporaryStore } from '../../worktree/review/temporary-store.ts';
import { blobsOf, writeEdit } from '../../worktree/review/write-edit.ts';
import { requireGitWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { tellAgent } from '../agents/news.ts';
import { ACTION } from '../process/lock.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler, Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import type { Action } from './actions.ts';
import { spanFor } from './look-up.ts';

type RevertServices = Uses<'sessions' | 'checkpointer' | 'actions' | 'log'>;

/** Has a folder of objects for each revert. A checkpoint may lack the file, or have the agent's next edit of it. */
function revertsFolder({ project }: Repository, { id }: Worktree): string {
  return join(checkpointsFolder(project), id, 'reverts');
}

function placeIn({ project }: Repository, { path }: Worktree, { git, folder }: TemporaryStore): Workplace {
  return { project, folder, git: git.at(path) };
}

async function keepBlobs(
  repository: Repository,
  worktree: Worktree,
  store: TemporaryStore,
  id: string,
  edit: FileEdit,
): Promise<void> {
  const objects = new ObjectStore(repository.project, store.git);
  const key = relative(objects.folderOf(''), join(revertsFolder(repository, worktree), id, 'pack'));
  await objects.keep(key, blobsOf(edit), []);
}

/** Its checkpoint keeps the edit from being counted as the next turn's. */
async function finish(
  services: RevertServices,
  repository: Repository,
  worktree: Worktree,
  news: string,
): Promise<void> {
  const { sessions, checkpointer, actions, log } = services;
  for (const each of sessions.inWorktree(worktree.id)) tellAgent(each, news);
  const tidy = async (): Promise<void> => {
    const folder = revertsFolder(repository, worktree);
    const spent = (await listIfPresent(folder)).filter((name) => !actions.all.some(({ id }) => id === name));
    await deleteAll(folder, spent);
    await checkpointer.take(worktree, 'change');
  };
  await tidy().catch((error: unknown) => log.error('after a revert', error));
}

/** It is recorded before anything is written, so that a crash cannot leave a revert that has no undo. */
async function revertFile(
  services: RevertServices,
  repository: Repository,
  session: Session,
  params: Params<'revert'>,
): Promise<string> {
  const { checkpointer, actions } = services;
  const { path, hunks, only } = params;
  const worktree = session.requireWorktree('revert the work of');
  await requireGitWorktree(repository.project, worktree, 'revert the work of');
  const span = await spanFor(services, repository, session, params);
  const id = newId();
  const summary = hunks === undefined ? path : `${plural(hunksIn(hunks).length, 'hunk')} of ${path}`;
  await withComparison(repository, worktree, { only, span }, async (comparison) => {
    const { store } = comparison;
    const edit = await planRevert(placeIn(repository, worktree, store), comparison, params);
    const { checkpoint } = await checkpointer.take(worktree, 'revert');
    await keepBlobs(repository, worktree, store, id, edit);
    await actions.record({
      ...{ id, time: new Date().toISOString(), cause: 'revert', by: repository.asker, summary, edit },
      ...{ worktree: worktree.id, session: session.record.id, before: checkpoint.id, after: checkpoint.id },
    });
    await writeEdit(repository, worktree, store, edit).catch(async (error: unknown) => {
      if (error instanceof SpinneyError) await actions.forget((action) => action.id === id);
      throw error;
    });
  });
  const what = `${hunks === undefined ? 'the' : 'some'} changes to ${JSON.stringify(path)}`;
  const news = `The user has reverted ${what}. Read it again before you edit it, and do not redo them unless asked.`;
  await finish(services, repository, worktree, news);
  return id;
}

export const revert: Handler<'revert'> = (services, request, params) =>
  withLock(request, async ({ repository }) => {
    const session = await services.sessions.claim(repository, params.session, ACTION + newId());
    const undo = await repository.locks.unlocked(() => revertFile(services, repository, session, params));
    return { name: session.record.name, path: params.path, undo };
  });

/** Call it with the worktree claimed. */
export async function undoRevert(
  services: RevertServices,
  repository: Repository,
  session: Session,
  { id, before }: Action,
  reverted: FileEdit,
): Promise<void> {
  const worktree = session.requireWorktree('undo a revert in');
  await requireGitWorktree(repository.project, worktree, 'undo a revert in');
  const { path } = reverted.from;
  const store = await TemporaryStore.create(repository, join(revertsFolder(repository, worktree), id));
  try {
    const edit = await planUndo(placeIn(repository, worktree, store), reverted);
    if (!edit) {
      const message = `${path} has since been changed in the same place, so the revert was not undone.`;
      const hint = `To get all of the worktree as it was before the revert: spinney fork ${session.record.name} --checkpoint ${before}`;
      throw new SpinneyError('stale', message, hint);
    }
    await services.checkpointer.take(worktree, 'undo');
    await writeEdit(repository, worktree, store, edit);
  } finally {
    await store.remove();
  }
  await services.actions.forget((action) => action.id === id);
  const news = `The user has brought back the changes to ${JSON.stringify(path)} that they had reverted. Read it again before you edit it.`;
  await finish(services, repository, worktree, news);
}
