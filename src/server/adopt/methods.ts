import { basename } from 'node:path';
import { flatMapAsync } from 'es-toolkit';
import { SHELL } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import { usersProgramsIn } from '../../os/processes/ownership.ts';
import { describeSpared, listPrograms } from '../../os/processes/users-programs.ts';
import { adoptWorktree, releaseWorktree, takeAdoptionBack } from '../../worktree/adopt/adopt.ts';
import { type Candidate, examine } from '../../worktree/adopt/examine.ts';
import { findAdoptable } from '../../worktree/adopt/find.ts';
import { nameForFolder, numbered } from '../../worktree/create/names.ts';
import { folderOf } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf, conversationLeftIn } from '../agents/conversation.ts';
import { requireNoEditor } from '../beside/editors.ts';
import type { Actions } from '../checkpoints/actions.ts';
import { workingFolderOf } from '../create/launcher.ts';
import { planSession } from '../create/plan.ts';
import { requireTrustedCode } from '../project/trusted-code.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { noteIrreversible } from '../sessions/lifecycle.ts';
import { chooseName } from '../sessions/names.ts';

export const adoptable: Handler<'adoptable'> = async (_, request) => ({
  worktrees: await findAdoptable(request.repository, async () => (await request.settings()).target),
});

/** What the user would not expect. The UI shows one notice at a time, so these are joined. */
async function remarksOn(candidate: Candidate, worktree: Worktree, isContinued: boolean): Promise<string> {
  const { name, branch } = worktree;
  const programs = await usersProgramsIn(worktree.path);
  const remarks = [
    isContinued && `${name} goes on with the last conversation in that folder.`,
    candidate.branch === null && `Its HEAD was detached, so it is now on a new branch, ${branch}.`,
    candidate.lock === 'users' && 'It is locked, so it cannot be removed until you run "git worktree unlock".',
    programs.length > 0 && `It is also open in ${listPrograms(programs)}.`,
  ];
  return remarks.filter(Boolean).join(' ');
}

export const adopt: Handler<'adopt'> = async (services, request, { path, ...params }) => {
  const { project, sessions, terminals, launcher, status, log } = services;
  terminals.prepare();
  const adopted = await withLock(request, async (held) => {
    const { repository } = held;
    const { settings, record } = await planSession(sessions, held, { ...params, plain: true });
    // Two calls for one folder must not both find it free.
    await repository.locks.claim('adopt');
    const candidate = await examine(repository, path, settings.target);
    const { head: commit, subfolder } = candidate;
    const source = candidate.branch ?? candidate.path;
    const runsAgent = record.profile !== null && record.agent !== SHELL;
    await requireTrustedCode(repository, settings, [{ commit, source, setsUp: false, runsAgent }]);
    const name = await chooseName(sessions, repository, params.name, numbered(nameForFolder(basename(candidate.path))));

    const worktree = await adoptWorktree(repository, candidate, { ...settings, name });
    try {
      const session = launcher.draft({ ...record, name, subfolder, worktreeId: worktree.id });
      const place = { cwd: await workingFolderOf(project, session), env: held.env };
      const forkOf = await conversationLeftIn(agentOf(session.record), place);
      // It gets a copy: the user may still have the original open, and Claude Code counts the folder as the original's own.
      if (forkOf) Object.assign(session.record, { forkOf, isFork: false });
      const announcement = await remarksOn(candidate, worktree, !!forkOf);
      return await launcher.startDraft(held, session, { size: params.size, announcement });
    } catch (error) {
      await takeAdoptionBack(repository, worktree);
      throw error;
    }
  });
  log.info(`adopted ${adopted.record.name}`);
  return status.describeNow(request.repository, adopted);
};

/** What a rewind or a revert took out of the folder is only in the checkpoints, which a release deletes. */
function requireNothingRewound(actions: Actions, name: string, { id }: Worktree): void {
  const pending = actions.all.filter(({ worktree }) => worktree === id);
  if (pending.length === 0) return;
  throw new SpinneyError(
    'has-work',
    `Some work of ${name} has been taken back, and releasing it would delete the only copy.`,
    `Bring that back with "spinney undo ID", or give it up: spinney release ${name} --yes`,
    pending.map((action) => `${action.id}  ${action.cause}  ${action.summary}`),
  );
}

export const release: Handler<'release'> = ({ sessions, lifecycle, checkpointer, actions, log }, request, params) =>
  withLock(request, async ({ repository }) => {
    const { record, worktree } = await sessions.claim(repository, params.session);
    const { name } = record;
    if (!worktree?.adopted) {
      const hint = `To keep its work, stop it: spinney stop ${name}. To be rid of it: spinney discard ${name}`;
      throw new SpinneyError('not-adopted', `${name} was not adopted, so there is no folder to give back.`, hint);
    }
    if (!params.confirmed) requireNothingRewound(actions, name, worktree);
    const going = sessions.inWorktree(worktree.id);
    await requireNoEditor(name, going);
    const spared = await repository.locks.unlocked(async () => {
      const left = await flatMapAsync(going, (session) => lifecycle.stop(session));
      await checkpointer.settled([worktree.id]);
      return left;
    });
    const path = (await folderOf(repository.project, worktree)) ?? worktree.path;
    const outcome = await releaseWorktree(repository, worktree);
    for (const session of going) await sessions.close(session);
    await noteIrreversible(repository, `release ${name}`);
    log.info(`released ${name}`);
    const note = [outcome.removed && outcome.note, describeSpared(spared)].filter(Boolean).join(' ') || null;
    return { name, path, note };
  });
