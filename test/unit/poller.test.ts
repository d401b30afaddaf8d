import { expect, onTestFinished, vi } from 'vitest';
import { Checkpointer } from '../../src/server/checkpoints/checkpointer.ts';
import { Poller } from '../../src/server/checkpoints/poller.ts';
import { Lock } from '../../src/server/process/lock.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { repositoryFor } from '../../src/worktree/repository.ts';
import { WorktreeStore } from '../../src/worktree/store/worktree-store.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/scenario.ts';

/** A real worktree with a program that has no turns, polled by hand until a poll no longer runs git. */
async function quietWorktree(box) {
  await box.ran('work', 'mkdir notes; echo plan > notes/plan; echo a > a');
  await box.run('server', 'stop');
  const { project } = await locateProject(box.repo, box.env);
  const repository = repositoryFor(project, await WorktreeStore.load(project), box.env);
  const [worktree] = repository.store.worktrees;
  const sessions = { all: [], on() {}, inWorktree: () => [], maySave: true };
  const lock = new Lock(async () => {});
  const checkpointer = new Checkpointer(repository, sessions, lock, console);
  const poller = new Poller(repository, sessions, checkpointer, lock);
  const poll = () => poller.poll().then(() => checkpointer.settled());
  sessions.all.push({ pid: 1, hasTurns: false, worktree });
  onTestFinished(() => sessions.all.pop() && poll());
  const takes = vi.spyOn(checkpointer, 'takeInBackground');
  await eventually(async () => {
    takes.mockClear();
    await poll();
    expect(takes).not.toHaveBeenCalled();
  });
  return { poll, list: (await checkpointer.timelineOf(worktree)).list };
}

const CHANGES = {
  'an edit': (box) => box.write(box.in('work', 'app.txt'), 'new\n'),
  'a new file in an ignored folder': (box) => box.write(box.in('work', 'notes/more'), 'new\n'),
  'a commit': (box) => box.gitIn('work', 'commit', '--quiet', '--allow-empty', '-m', 'Empty'),
};

test.for(Object.entries(CHANGES))(
  'a worktree that has gone quiet still gets a checkpoint of %s',
  async ([, change], { box }) => {
    const { poll, list } = await quietWorktree(box);
    const count = list.checkpoints.length;
    change(box);
    await eventually(async () => {
      await poll();
      expect(list.checkpoints).toHaveLength(count + 1);
    });
  },
);
