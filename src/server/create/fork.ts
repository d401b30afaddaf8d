import { abridged } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { pathsOf } from '../../git/trees.ts';
import type { Point } from '../../protocol/methods/checkpoints.ts';
import { isNamed, requirePoint } from '../../worktree/checkpoints/points.ts';
import { forkAtCheckpoint } from '../../worktree/checkpoints/write/fork.ts';
import { forkWorktree } from '../../worktree/create/fork.ts';
import { numbered } from '../../worktree/create/names.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { ownConversation } from '../agents/conversation.ts';
import { adoptChoice } from '../agents/rewind.ts';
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
  settings: Settings;
  chooseName(): Promise<string>;
}

/** A new worktree, and what gives the session there its conversation. */
interface Copy {
  worktree: Worktree;
  beforeStart(session: Session): void;
}

async function copyAsItIs({ sessions }: Uses<'sessions'>, held: Caller, order: Order): Promise<Copy> {
  const { original, settings } = order;
  const { record } = original;
  const place = await placeOf(held, original);
  const forkOf = (await ownConversation(record, place, sessions.hasFolderToItself(original))) ?? record.forkOf;
  const worktree = await forkWorktree(held.repository, original.requireWorktree('fork'), settings, order.chooseName);
  return { worktree, beforeStart: (session) => Object.assign(session.record, { forkOf }) };
}

async function copyAt(
  services: Uses<'project' | 'sessions' | 'checkpointer'>,
  held: Caller,
  order: Order,
  point: Point,
): Promise<Copy> {
  const { original, settings } = order;
  const { repository, notify } = held;
  const { name } = original.record;
  const timeline = await repository.locks.unlocked(() => timelineFor(services, original));
  const checkpoint = requirePoint(timeline.list, name, point);
  const cut = await repository.locks.unlocked(() => cutAt(services, held, original, timeline.list, checkpoint, point));
  const { worktree, leftOut } = await forkAtCheckpoint(repository, timeline, checkpoint, settings, order.chooseName);
  const warnings = [
    cut &&
      'whyNot' in cut &&
      `${worktree.name} starts a new conversation. That of ${name} was not cut, because ${cut.whyNot}.`,
    leftOut.length > 0 &&
      `${worktree.name} lacks what that checkpoint could not save: ${abridged(pathsOf(leftOut), 5).join(', ')}.`,
  ];
  for (const text of warnings) if (text) notify({ level: 'warning', text });
  return { worktree, beforeStart: ({ record }) => cut && !('whyNot' in cut) && adoptChoice(record, cut) };
}

export const fork: Handler<'fork'> = async (services, request, { session: nameOrId, name, ...point }) => {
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
    const chooseNewName = (): Promise<string> => {
      requireRoom(sessions, settings);
      return chooseName(sessions, repository, name, numbered(original.record.name), settings);
    };
    const order = { original, settings, chooseName: chooseNewName };
    const copying = isNamed(point) ? copyAt(services, held, order, point) : copyAsItIs(services, held, order);
    const { worktree, beforeStart } = await copying;
    const { agent, command, profile, model, plan, prompt, subfolder, scrollback } = original.record;
    const copied = { agent, command, profile, model, plan, prompt, subfolder, scrollback };
    const record = { ...copied, name: worktree.name, worktreeId: worktree.id, pendingArgs: [] };
    return launcher.start(held, record, { newWorktree: worktree, beforeStart, size: await original.measure() });
  });
  return status.describeNow(request.repository, session);
};
