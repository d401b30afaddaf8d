import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../test/support/eventually.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { inSandbox, inTurns, millisecondsFor, type Part } from '../part.ts';
import { atMost, beside } from '../report.ts';

const MERGES = 10_000;
const PAIRS_PER_ROUND = 8;
const [JOURNAL, SESSIONS] = ['.git/spinney/worktrees.json', '.git/spinney/sessions.json'];
/** As many closed sessions as a server remembers. */
const CLOSED = 200;

async function mergeOne(box: Sandbox, name: string): Promise<{ newMs: number; mergeMs: number }> {
  const newMs = await millisecondsFor(() => box.run('new', name, '--', 'cat'));
  box.write(box.in(name, `${name}.txt`), 'work\n');
  return { newMs, mergeMs: await millisecondsFor(() => box.run('merge', name)) };
}

/** Real ones would take most of an hour, so one is made, and all that it stored is copied under other ids. */
async function fillHistory(box: Sandbox): Promise<void> {
  await mergeOne(box, 'first');
  await box.run('server', 'stop');
  const [state, sessions] = [JOURNAL, SESSIONS].map((file) => JSON.parse(box.read(file)));
  const [entries, [closed]] = [[...state.journal], sessions.closed];
  const trashOf = (id: string): string => join(box.repo, '.git/spinney/trash', id);
  for (let index = 1; index < MERGES; index++) {
    const time = new Date(Date.now() - index * 1000).toISOString();
    for (const entry of entries) {
      const id = `${entry.id}${index}`;
      state.journal.push({ ...entry, id, time, worktree: { ...entry.worktree, id: `${entry.worktree.id}${index}` } });
      if (entry.kind === 'remove') cpSync(trashOf(entry.id), trashOf(id), { recursive: true });
    }
    if (index < CLOSED) sessions.closed.push({ ...closed, id: `${closed.id}${index}` });
  }
  box.write(JOURNAL, JSON.stringify(state));
  box.write(SESSIONS, JSON.stringify(sessions));
  await box.idle('keeps-the-server-up', '--no-worktree');
  await eventually(() => {
    if (JSON.parse(box.read(JOURNAL)).journal.length > MERGES) throw new Error('The history is not archived yet.');
  });
  if ((await box.json('history')).entries.length !== MERGES) throw new Error('Not all of the merges are there.');
  await box.run('server', 'stop');
}

export const history: Part = {
  name: 'history',
  title: '"spinney new" and "spinney merge" after 10,000 merges',
  run: ({ rounds }) =>
    inSandbox((old) =>
      inSandbox(async (fresh) => {
        await fillHistory(old);
        for (const box of [old, fresh]) await box.idle('awake', '--no-worktree');
        execFileSync('sync');
        const [ours, theirs] = await inTurns(rounds * PAIRS_PER_ROUND, [old, fresh], (box, pair) =>
          mergeOne(box, `work-${pair}`),
        );
        const row = (title: string, key: 'newMs' | 'mergeMs') =>
          beside(
            title,
            ours.map((each) => each[key]),
            { name: 'a fresh project', figures: theirs.map((each) => each[key]) },
            atMost(1.2),
          );
        return [row('new (ms)', 'newMs'), row('merge (ms)', 'mergeMs')];
      }),
    ),
};
