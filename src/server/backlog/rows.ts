// Queued tasks as clients see them.

import { basename } from 'node:path';
import { oneLine } from '../../base/text.ts';
import type { Need } from '../../protocol/methods/inbox.ts';
import { type SessionInfo, summariseTask } from '../../protocol/sessions.ts';
import { UNKNOWN_STATUS } from '../../worktree/status/status.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Problem, QueuedTask } from './records.ts';

/** The problem that puts it in the inbox. */
export function problemOf({ queued }: Sessions, task: QueuedTask): Problem | undefined {
  const { problem, isRepeat } = queued.standings.get(task.id) ?? {};
  return isRepeat || problem?.message === task.dismissed ? undefined : problem;
}

export function needFrom({ message, since }: Problem): Need {
  return { kind: 'not-started', summary: oneLine(message), since };
}

/** All of them, in order. */
export function queuedRows(sessions: Sessions): SessionInfo[] {
  const { all, standings } = sessions.queued;
  if (all.length === 0) return [];
  const names = new Map([...sessions.records, ...all].map(({ id, name }) => [id, name]));
  return all.map((task, index): SessionInfo => {
    const { id, name, since, params, after, swarm } = task;
    const { reason = 'Waits for its turn.', problem, isPaused = false } = standings.get(id) ?? {};
    const shown = problemOf(sessions, task);
    return {
      name,
      host: null,
      agent: params.agent ?? basename(params.command?.[0] ?? ''),
      model: params.model ?? null,
      plan: params.plan ?? false,
      state: 'queued',
      stateSince: since,
      pid: null,
      exitCode: null,
      isolated: !params.plain,
      path: '',
      target: after || params.from ? null : task.target,
      ...UNKNOWN_STATUS,
      conflictsWith: [],
      conflictsWithTarget: false,
      port: null,
      parent: names.get(task.parent ?? '') ?? null,
      beside: null,
      listening: [],
      guarded: false,
      unguarded: null,
      detail: null,
      doing: null,
      usage: null,
      need: shown ? needFrom(shown) : null,
      whenReady: task.whenReady && { ...task.whenReady },
      queued: {
        position: index + 1,
        after: after && (names.get(after.id) ?? after.name),
        swarm,
        reason,
        isStuck: problem !== undefined || isPaused,
        isPaused,
        edits: task.edits,
      },
      check: null,
      pullRequest: null,
      unseen: false,
      waitingSince: shown?.since ?? null,
      conversation: null,
      task: summariseTask(params.prompt),
      interrupted: null,
      id,
    };
  });
}
