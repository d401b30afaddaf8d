import { newId } from '../../base/ids.ts';
import { abridged } from '../../base/text.ts';
import { requireTrust } from '../../config/trust.ts';
import { pathsOf } from '../../git/trees.ts';
import type { Point } from '../../protocol/methods/checkpoints.ts';
import { isNamed, requirePoint } from '../../worktree/checkpoints/points.ts';
import { forkAtCheckpoint } from '../../worktree/checkpoints/write/fork.ts';
import type { CreateFork } from '../../worktree/create/create.ts';
import { forkWorktree } from '../../worktree/create/fork.ts';
import { numbered } from '../../worktree/create/names.ts';
import { ownConversation } from '../agents/conversation.ts';
import { applyChoice } from '../agents/rewind.ts';
import { cutAt, placeOf } from '../checkpoints/conversation.ts';
import { requireSession, timelineFor } from '../checkpoints/look-up.ts';
import { codeOf, requireTrustedCode } from '../project/trusted-code.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler, Uses } from '../services.ts';
import { chooseName } from '../sessions/names.ts';
import type { Session } from '../sessions/session.ts';
import { requireRoom } from './plan.ts';

interface Order {
  original: Session;
  create: CreateFork<Session>;
}

/** A session with its new worktree, and what gives it its conversation. */
interface Copy {
  draft: Session;
  beforeStart(session: Session): void;
}

async function copyAsItIs({ sessions }: Uses<'sessions'>, held: Caller, order: Order): Promise<Copy> {
  const { original, create } = order;
  const { record } = original;
  const place = await placeOf(held, original);
  const forkOf = (await ownConversation(record, place, sessions.hasFolderToItself(original))) ?? record.forkOf;
  const draft = await forkWorktree(held.repository, original.requireWorktree('fork'), create);
  return { draft, beforeStart: (session) => Object.assign(session.record, { forkOf }) };
}

async function copyAt(
  services: Uses<'project' | 'sessions' | 'checkpointer'>,
  held: Caller,
  order: Order,
  point: Point,
): Promise<Copy> {
  const { original, create } = order;
  const { repository, notify } = held;
  const { name } = original.record;
  const timeline = await repository.locks.unlocked(() => timelineFor(services, original));
  const checkpoint = requirePoint(timeline.list, name, point);
  const cut = await repository.locks.unlocked(() => cutAt(services, held, original, timeline.list, checkpoint, point));
  const { created: draft, leftOut } = await forkAtCheckpoint(repository, timeline, checkpoint, create);
  const warnings = [
    cut &&
      'whyNot' in cut &&
      `${draft.record.name} starts a new conversation. That of ${name} was not cut, because ${cut.whyNot}.`,
    leftOut.length > 0 &&
      `${draft.record.name} lacks what that checkpoint could not save: ${abridged(pathsOf(leftOut), 5).join(', ')}.`,
  ];
  for (const text of warnings) if (text) notify({ level: 'warning', text });
  return { draft, beforeStart: ({ record }) => cut && !('whyNot' in cut) && applyChoice(record, cut) };
}

export const fork: Handler<'fork'> = async (services, request, { session: nameOrId, id, name: wanted, ...point }) => {
  const { project, sessions, launcher, status } = services;
  if (isNamed(point)) requireSession(services, nameOrId);
  const session = await withLock(request, async (held) => {
    const { repository } = held;
    const named = await sessions.claim(repository, nameOrId);
    const original = sessions.ownerOf(named) ?? named;
    const source = original.requireWorktree('fork');
    const settings = await request.settings();
    requireRoom(sessions, settings);
    await requireTrustedCode(repository, settings, [{ ...codeOf(source), setsUp: true }]);
    await requireTrust(project, settings, 'setupCommand');
    const size = await original.measure();
    const create: Order['create'] = async (start, fill) => {
      // Again, since others may have started while the original was read.
      requireRoom(sessions, settings);
      const name = await chooseName(sessions, repository, wanted, numbered(original.record.name), settings);
      const { agent, command, profile, model, plan, prompt, subfolder, scrollback } = original.record;
      const copied = { agent, command, profile, model, plan, prompt, subfolder, scrollback };
      const draft = launcher.draft({ ...copied, name, worktreeId: newId(), pendingArgs: [] }, id);
      const order = { ...settings, start: { ...start, source: original.record.name } };
      await launcher.makeWorktree(repository, draft, order, { size, fill });
      return draft;
    };
    const order = { original, create };
    const copying = isNamed(point) ? copyAt(services, held, order, point) : copyAsItIs(services, held, order);
    const { draft, beforeStart } = await copying;
    return launcher.startDraft(held, draft, { newWorktree: draft.worktree, beforeStart });
  });
  return status.describeNow(request.repository, session);
};
