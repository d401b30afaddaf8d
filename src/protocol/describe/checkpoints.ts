// The words for checkpoints and rewinds, shared so that a key and its command say the same.

import { takeRightWhile } from 'es-toolkit';
import { abridged, plural } from '../../base/text.ts';
import { fullName } from '../host-names.ts';
import type { Cause, CheckpointInfo, Point, RebuildResult, RewindResult, Timeline } from '../methods/checkpoints.ts';
import type { LeftOut } from '../methods/review.ts';
import { taskOf } from '../sessions.ts';
import { describeTime } from './time.ts';

const MAX_NAMED = 4;

const CAUSES: Record<Cause, string> = {
  start: 'the start',
  turn: 'no prompt was seen',
  change: 'changes outside a turn',
  manual: 'saved on request',
  rewind: 'before a rewind',
  revert: 'before a revert',
  undo: 'before an undo',
};

/** The checkpoints that a clock saved in the middle of a turn, by id, each with that turn. */
export function partialTurnsIn({ checkpoints, working }: Timeline): Map<string, number> {
  const partials = new Map<string, number>();
  for (const [at, end] of [...checkpoints, working && { ...working, dropped: false }].entries()) {
    if (!end?.turn || !end.before) continue;
    const within = takeRightWhile(checkpoints.slice(0, at), ({ id, turn }) => turn === null && id !== end.before);
    for (const { id, cause, dropped } of within)
      if (cause === 'change' && dropped === end.dropped) partials.set(id, end.turn);
  }
  return partials;
}

/** Its prompt on one line, or else why it was saved. `partOf` is the turn that it was saved in the middle of. */
export function describeCheckpoint({
  prompt,
  cause,
  partOf,
}: Pick<CheckpointInfo, 'prompt' | 'cause'> & { partOf?: number }): string {
  if (partOf !== undefined) return `(part of turn ${partOf})`;
  return taskOf(prompt ?? '') || `(${CAUSES[cause]})`;
}

/** As in "3 files +48 −7". */
export function describeSize({ files, added, removed, others }: CheckpointInfo): string {
  if (files === 0) return others > 0 ? `${plural(others, 'file')} outside the diff` : 'no changes';
  return [plural(files, 'file'), added > 0 && `+${added}`, removed > 0 && `−${removed}`].filter(Boolean).join(' ');
}

/** As in "turn 3" or "turns 2, 5–7". Give them in order. */
export function describeTurns(turns: number[]): string {
  const firsts = turns.filter((turn, index) => turns[index - 1] !== turn - 1);
  const lasts = turns.filter((turn, index) => turns[index + 1] !== turn + 1);
  const runs = firsts.map((first, index) => (first === lasts[index] ? first : `${first}–${lasts[index]}`));
  return `${turns.length === 1 ? 'turn' : 'turns'} ${runs.join(', ')}`;
}

/** Completes "to" or "at". Undefined for no point. */
export function describePoint({ turn, checkpoint }: Point): string | undefined {
  if (turn !== undefined) return turn === 0 ? 'its start' : `the end of turn ${turn}`;
  return checkpoint && `checkpoint ${checkpoint}`;
}

function namePaths(leftOut: LeftOut[]): string {
  const paths = leftOut.map(({ path }) => path);
  return abridged(paths, MAX_NAMED).join(', ');
}

/** `place` completes "to". Without one, the rewind was to just before the last turn. */
export function describeRewind(result: RewindResult, place?: string): string {
  const { checkpoint, droppedTurns, conversation, leftOut } = result.rewind;
  const [first] = droppedTurns;
  const to = place ?? (first === undefined ? `checkpoint ${checkpoint}` : `just before turn ${first}`);
  const what = { cut: 'the files and conversation of ', kept: 'only the files of ', none: '' }[conversation];
  const isSaid = first === undefined || (place === undefined && droppedTurns.length === 1);
  const dropping = isSaid ? '' : `, dropping ${describeTurns(droppedTurns)}`;
  const left = leftOut.length > 0 ? ` Not saved, so not rewound: ${namePaths(leftOut)}.` : '';
  return `Rewound ${what}${fullName(result)} to ${to}${dropping}.${left}`;
}

export function describeRebuild(result: RebuildResult): string {
  const { time, leftOut } = result.rebuilt;
  const lost = leftOut.length > 0 ? ` Not saved, so not restored: ${namePaths(leftOut)}.` : '';
  return `Restored the worktree of ${fullName(result)} as it was at ${describeTime(time)}.${lost}`;
}
