// What stands in for the pane of a queued task while it has the focus.
import { compact, upperFirst } from 'es-toolkit';
import { describeLanding } from '../../protocol/describe/ready.ts';
import type { QueuedDetails } from '../../protocol/methods/backlog.ts';
import type { Run } from '../../protocol/screen.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Layer } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import { BOLD, DIM, gridOf, prose, type Span, styled } from '../../terminal/cells/spans.ts';
import type { UiState } from '../app/state.ts';
import { type ActionWords, hintsFor } from '../input/keymap.ts';
import { ACCENTED, lookOf } from '../widgets/state-look.ts';

/** These need no prefix on the card, and nor do those that go to the next task or mark this one. */
export function actionsWhenQueued({ queued }: SessionInfo): ActionWords {
  return {
    ...(queued?.isPaused && { resumeInterrupted: 'resume all' }),
    editor: 'edit',
    resume: 'start now',
    discard: 'drop',
    resizeUp: 'earlier',
    resizeDown: 'later',
    swapBack: 'first',
    swapForward: 'last',
    review: 'read',
  };
}

/** What it waits for and how it will start, and then its whole prompt. Until `details` have come, its start has to do. */
export function describeTask(session: SessionInfo, details?: QueuedDetails): Span[][] {
  const { agent, model, plan, queued, task, isolated } = session;
  const { colour = null } = lookOf(session);
  const origin = queued?.after ? `the work of ${queued.after}` : details?.from;
  const facts = [
    agent,
    model,
    plan && 'plan mode',
    origin && `from ${origin}`,
    !isolated && 'no worktree',
    describeLanding(session),
  ];
  const text = details ? (details.prompt ?? details.command?.join(' ')) : task;
  return [
    [[upperFirst(queued?.reason ?? ''), colour ? styled(colour, 'bold') : BOLD]],
    [[compact(facts).join(' · '), DIM]],
    [],
    ...(text ? text.split(/\r?\n/).map((line): Span[] => [[line]]) : [[['It has no prompt.', DIM] satisfies Span]]),
  ];
}

/** Whole hints, on as many lines as they take. */
function hintLines(hints: [string, string][], columns: number): Run[][] {
  const lines: Span[][] = [];
  let used = columns;
  for (const [key, word] of hints) {
    const width = key.length + word.length + 3;
    if (used + width - 2 > columns) {
      lines.push([]);
      used = 0;
    }
    lines.at(-1)?.push([`${used > 0 ? '  ' : ''}${key}`, ACCENTED], [` ${word}`]);
    used += width;
  }
  return prose(lines, columns);
}

export function drawCard(state: UiState, session: SessionInfo, pane: Rect, withColour: boolean): Layer {
  const rect = { ...pane, x: pane.x + 1, columns: pane.columns - 2 };
  const { columns } = rect;
  const hints = [[], ...hintLines(hintsFor(state, actionsWhenQueued(session)), columns)];
  const rows = Math.max(1, rect.rows - hints.length);
  const details = state.taskDetails?.id === session.id ? state.taskDetails.details : undefined;
  // Only what can be seen is wrapped, since this is drawn at every change.
  const start = describeTask(session, details)
    .slice(0, rows + 1)
    .map((spans) => spans.map(([text, style]): Span => [text.slice(0, (rows + 1) * columns), style]));
  const lines = prose(start, columns);
  const [read] = hintsFor(state, { review: 'shows all of it' });
  const more = prose([[[`… ${read?.join(' ') ?? ''}`, DIM]]], columns);
  const body = lines.length > rows ? [...lines.slice(0, rows - more.length), ...more] : lines;
  const filled = Array.from({ length: rows }, (_, y) => body[y] ?? []);
  return { rect, grid: gridOf([...filled, ...hints], columns, withColour) };
}
