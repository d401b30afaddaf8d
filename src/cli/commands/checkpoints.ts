import { groupBy } from 'es-toolkit';
import { abridged, plural } from '../../base/text.ts';
import { describeCheckpoint, describeSize, partialTurnsIn } from '../../protocol/describe/checkpoints.ts';
import { describeTime } from '../../protocol/describe/time.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { CheckpointInfo, Timeline } from '../../protocol/methods/checkpoints.ts';
import { fit } from '../../terminal/cells/text.ts';
import type { CommandSpec } from '../command.ts';
import { formatTable, printLines, printProgress } from '../output.ts';

const HEADER = ['TURN', 'ID', 'WHEN', 'CHANGES', 'PROMPT'];
/** A prompt may be pages long. `--json` has all of it. */
const PIPED_COLUMNS = 200;
const MAX_UNSAVED_LINES = 10;

function rowOf(checkpoint: CheckpointInfo & { partOf?: number }): string[] {
  const { turn, dropped, id, time, cause } = checkpoint;
  const size = cause === 'start' ? '' : describeSize(checkpoint);
  return [`${turn ?? '-'}${dropped ? ' dropped' : ''}`, id, describeTime(time), size, describeCheckpoint(checkpoint)];
}

function rowsOf(timeline: Timeline): string[][] {
  const { checkpoints, working } = timeline;
  const partials = partialTurnsIn(timeline);
  const rows = checkpoints.map((each) => rowOf({ ...each, partOf: partials.get(each.id) }));
  if (!working) return rows;
  const { turn, time, prompt } = working;
  return [...rows, [`${turn}`, '-', describeTime(time), 'under way', describeCheckpoint({ prompt, cause: 'turn' })]];
}

/** A line for each file, since a large one is usually missing from many checkpoints. */
function describeUnsaved(checkpoints: CheckpointInfo[]): string[] {
  const gaps = checkpoints.flatMap(({ id, leftOut }) => leftOut.map((each) => ({ ...each, id })));
  const lines = Object.values(groupBy(gaps, ({ path }) => `/${path}`)).map((same) => {
    const { id, path, reason } = same.at(-1) as (typeof gaps)[number];
    return `Not saved in ${same.length === 1 ? id : plural(same.length, 'checkpoint')}: ${path} is ${reason}.`;
  });
  return abridged(lines, MAX_UNSAVED_LINES);
}

export const checkpoints: CommandSpec = {
  usage: 'checkpoints <name>',
  summary: "list a session's turns and other checkpoints",
  example: 'spinney checkpoints fix-login',
  async run(invocation, { operands: [session = ''] }) {
    const timeline = await invocation.call('checkpoints', { session });
    const name = fullName(timeline);
    const rows = rowsOf(timeline);
    if (invocation.json || rows.length === 0)
      return invocation.report(timeline, `${name} has no checkpoints yet. Save one with: spinney checkpoint ${name}`);
    const table = formatTable([HEADER, ...rows]).map((line) => fit(line, process.stdout.columns || PIPED_COLUMNS));
    printLines(...table, ...describeUnsaved(timeline.checkpoints));
    if (rows.length > 1) printProgress(`To go back to one: spinney rewind ${name} --turn N (or --checkpoint ID)`);
  },
};
