import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { Forecaster } from '../../src/worktree/forecast/forecaster.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { repositoryFor } from '../../src/worktree/repository.ts';
import { StatusReader } from '../../src/worktree/status/status.ts';
import { WorktreeStore } from '../../src/worktree/store/worktree-store.ts';
import { test } from '../support/scenario.ts';

const FILES = ['a.txt', 'b.txt', 'dir/c.txt'];
const STEPS = Number(process.env.SPINNEY_TEST_STEPS ?? 40);

test('through random edits, remembered verdicts agree with merges by plain git', async ({ box }) => {
  for (const file of FILES) box.write(file, Array.from({ length: 12 }, (_, n) => `${file} ${n}\n`).join(''));
  box.commit('Files');
  for (const name of ['one', 'two']) await box.idle(name);
  const { project } = await locateProject(box.repo, box.env);
  const repository = repositoryFor(project, await WorktreeStore.load(project), box.env);
  const forecaster = new Forecaster(repository);

  const snapshot = (name: string): string => {
    const files = ['--work-tree', box.in(name)];
    box.env.GIT_INDEX_FILE = join(box.folder, 'index');
    rmSync(box.env.GIT_INDEX_FILE, { force: true });
    box.gitIn(name, ...files, 'add', '--all');
    const commit = box.gitIn(name, 'commit-tree', '-p', 'HEAD', '-m', name, box.gitIn(name, 'write-tree'));
    delete box.env.GIT_INDEX_FILE;
    return commit;
  };
  const conflictByGit = (): boolean => {
    const sides = [snapshot('one'), snapshot('two')];
    try {
      box.git('merge-tree', '--write-tree', ...sides);
      return false;
    } catch {
      return true;
    }
  };

  const kinds = [
    'edit',
    'edit',
    'edit',
    'revert',
    'delete',
    'rename',
    'add',
    'move folder',
    'commit',
    'reset',
    'reset',
  ];
  const step = fc.tuple(
    fc.constantFrom('one', 'two'),
    fc.constantFrom(...kinds),
    fc.constantFrom(...FILES),
    fc.constantFrom(0, 11),
  );
  const verdicts = new Set<boolean>();
  for (const [index, [name, kind, file, line]] of fc.sample(step, { seed: 7, numRuns: STEPS }).entries()) {
    const path = box.in(name, file);
    if (kind === 'commit') box.commit('Step', box.in(name));
    else if (kind === 'reset')
      for (const args of ['reset --hard main', 'clean -fd']) box.gitIn(name, ...args.split(' '));
    else if (kind === 'revert') box.write(path, box.read(file));
    else if (kind === 'add') box.write(box.in(name, `dir/${name}.txt`), `${index}\n`);
    else if (!existsSync(path)) continue;
    else if (kind === 'edit') box.write(path, box.read(path).split('\n').with(line, `step ${index}`).join('\n'));
    else if (kind === 'delete') rmSync(path);
    else if (kind === 'rename') renameSync(path, `${path}.${name}`);
    else if (existsSync(box.in(name, 'dir'))) renameSync(box.in(name, 'dir'), box.in(name, `dir-${index}`));

    const subjects = repository.store.worktrees.map(async (worktree) => {
      const reader = new StatusReader(repository, worktree);
      await reader.read();
      return { worktree, snapshot: reader.snapshot };
    });
    const outlooks = await forecaster.forecast(await Promise.all(subjects));
    const foreseen = outlooks.some(({ withOthers }) => withOthers.size > 0);
    expect(outlooks.filter(({ problem }) => problem)).toEqual([]);
    expect(foreseen, `step ${index}: ${name} ${kind} ${file}`).toBe(conflictByGit());
    verdicts.add(foreseen);
  }
  expect(verdicts.size).toBe(2);
});
