import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { abridged } from '../../base/text.ts';
import type { CheckpointInfo } from '../../protocol/methods/checkpoints.ts';
import { type Checkpoint, checkpointBefore, type List, lineTo } from '../../worktree/checkpoints/list.ts';
import { addCounts } from '../../worktree/checkpoints/ranges.ts';
import { lastWholeCheckpoint, rebuildWorktree } from '../../worktree/checkpoints/write/rebuild.ts';
import { brokenError, wasDeleted } from '../../worktree/store/admin-folder.ts';
import { ACTION } from '../process/lock.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { requireSession, timelineFor } from './look-up.ts';
import { rewindSession } from './rewind.ts';

/** A listing is asked for often, and a prompt can be a whole file. */
const MAX_LISTED_PROMPT_CHARS = 2000;
const NO_COUNTS = { files: 0, added: 0, removed: 0, others: 0 };

function describe(list: List, checkpoint: Checkpoint, dropped = false): CheckpointInfo {
  const { id, turn, cause, start, time, counts = NO_COUNTS, leftOut } = checkpoint;
  const prompt = start?.prompt?.slice(0, MAX_LISTED_PROMPT_CHARS) ?? null;
  const before = checkpointBefore(list, checkpoint)?.id ?? null;
  return { id, turn, cause, prompt, time, ...counts, before, dropped, leftOut };
}

export const checkpoint: Handler<'checkpoint'> = async (services, { repository }, params) => {
  const session = requireSession(services, params.session);
  const timeline = await timelineFor(services, session);
  const { checkpoint: taken, isNew } = await services.checkpointer.take(timeline.worktree, 'manual');
  await addCounts(repository, timeline, [taken]);
  return { name: session.record.name, ...describe(timeline.list, taken), isNew };
};

export const checkpoints: Handler<'checkpoints'> = async (services, { repository }, params) => {
  const session = requireSession(services, params.session);
  const timeline = await timelineFor(services, session);
  const { list } = timeline;
  await addCounts(repository, timeline, list.checkpoints);
  const kept = new Set(lineTo(list, list.current));
  const open = list.open.at(-1);
  return {
    name: session.record.name,
    checkpoints: list.checkpoints.map((each) => describe(list, each, !kept.has(each))),
    working: open ? { turn: open.turn, prompt: open.prompt, time: open.time, before: open.before } : null,
  };
};

export const rewind: Handler<'rewind'> = async (services, request, { session: nameOrId, ...params }) => {
  const { sessions, status, log } = services;
  requireSession(services, nameOrId);
  const { session, result } = await withLock(request, async (held) => {
    const claimed = await sessions.claim(held.repository, nameOrId, ACTION + newId());
    return { session: claimed, result: await rewindSession(services, held, claimed, params) };
  });
  log.info(`rewound ${session.record.name} to ${result.checkpoint}`);
  return { ...(await status.describeNow(request.repository, session)), rewind: result };
};

export const rebuild: Handler<'rebuild'> = async (services, request, params) => {
  const { project, sessions, lifecycle, status, log } = services;
  const { session, rebuilt } = await withLock(request, async ({ repository }) => {
    const claimed = await sessions.claim(repository, params.session);
    const { name } = claimed.record;
    const timeline = await repository.locks.unlocked(() => timelineFor(services, claimed));
    const { worktree, storage } = timeline;
    const broken = await brokenError(project, worktree);
    if (!broken) {
      const hint = `To get deleted files back, choose a checkpoint from "spinney checkpoints ${name}" and rewind to it.`;
      throw new SpinneyError('not-broken', `The worktree of ${name} is still there.`, hint);
    }
    if (!(await wasDeleted(project, worktree))) throw broken;
    const source = await lastWholeCheckpoint(timeline);
    if (!source) {
      const hint = `Its commits are still on ${worktree.branch}. To get those and what it had staged: spinney discard ${name} --yes, then spinney undo`;
      throw new SpinneyError('unknown-checkpoint', `${name} has no checkpoint to be restored from.`, hint);
    }
    // Their folder is gone for them, even once there is a new one at its path.
    await repository.locks.unlocked(() =>
      Promise.all(sessions.inWorktree(worktree.id).map((each) => lifecycle.stop(each))),
    );
    const { leftOut, superseded } = await rebuildWorktree(repository, worktree, storage, source);
    await timeline.update((list) => Object.assign(list, { current: source.id }));
    if (superseded.length > 0) {
      const text = `A later commit has replaced the saved edits to ${abridged(superseded, 5).join(', ')}. To see those: spinney fork ${name} --checkpoint ${source.id}`;
      request.notify({ level: 'warning', text });
    }
    return { session: claimed, rebuilt: { checkpoint: source.id, time: source.time, leftOut } };
  });
  await sessions.save();
  log.info(`restored ${session.record.name} from ${rebuilt.checkpoint}`);
  return { ...(await status.describeNow(request.repository, session)), rebuilt };
};
