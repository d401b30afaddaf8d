import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { eventually } from '../../test/support/eventually.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { inSandbox, inTurns, millisecondsFor, type Part } from '../part.ts';
import { atMost, beside, type Row } from '../report.ts';
import { makeLarge } from '../workloads.ts';

const SESSIONS = 10;
const CHECK = ['sleep', '10'];

/** Every session edits a file and adds one. Every other one has committed that, as some agents do. */
function doWork(box: Sandbox, checkout: string, name: string, index: number): void {
  box.write(join(checkout, `folder-${index}/file-${index}.txt`), `Edited by ${name}\n`);
  box.write(join(checkout, `${name}.txt`), `Added by ${name}\n`);
  if (index % 2 === 0) box.commit(name, checkout);
}

/** `names` are the ten sessions, each of which must have landed by the end. */
async function millisecondsToLand(box: Sandbox, names: string[], job: () => unknown): Promise<number> {
  // Or one contender would pay for writing out the other's files.
  execFileSync('sync');
  const elapsed = await millisecondsFor(job);
  const isTidy = box.branches().length === 1 && box.git('status', '--porcelain') === '';
  if (!isTidy || !names.every((name) => box.has(`${name}.txt`))) throw new Error('Not all of the work landed.');
  return elapsed;
}

function timeGit(box: Sandbox, names: string[], isChecked: boolean): Promise<number> {
  const checkoutOf = (name: string): string => join(box.folder, name);
  names.forEach((name, index) => {
    box.git('worktree', 'add', '--quiet', '-b', name, checkoutOf(name));
    doWork(box, checkoutOf(name), name, index);
  });
  return millisecondsToLand(box, names, () => {
    names.forEach((name, index) => {
      if (index % 2 === 1) {
        box.git('-C', checkoutOf(name), 'add', '--all');
        box.git('-C', checkoutOf(name), 'commit', '--quiet', '-m', name);
      }
      box.git('merge', '--quiet', '--no-edit', name);
      box.git('worktree', 'remove', checkoutOf(name));
      box.git('branch', '--quiet', '--delete', name);
    });
    if (isChecked) execFileSync('env', CHECK);
  });
}

async function timeSpinney(box: Sandbox, names: string[], isChecked: boolean): Promise<number> {
  box.settings(isChecked ? { checkCommand: CHECK.join(' ') } : {});
  for (const [index, name] of names.entries()) {
    await box.idle(name, '--no-setup');
    doWork(box, box.in(name), name, index);
  }
  const elapsed = await millisecondsToLand(box, names, () => box.run('merge', ...names));
  // The trash frees its space afterwards, which git must not pay for.
  await eventually(() => deepStrictEqual(globSync('.git/spinney/trash/*/admin/index', { cwd: box.repo }), []));
  return elapsed;
}

export const landing: Part = {
  name: 'landing',
  title: 'one "spinney merge" of ten running sessions on 10,000 files, and the same steps with git',
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      makeLarge(box);
      let made = 0;
      const newNames = (): string[] => Array.from({ length: SESSIONS }, () => `work-${made++}`);
      const compare = async (label: string, isChecked: boolean, goal: number): Promise<Row> => {
        const [ours, figures] = await inTurns(rounds, [timeSpinney, timeGit], (time) =>
          time(box, newNames(), isChecked),
        );
        return beside(label, ours, { name: isChecked ? 'git and one check' : 'git', figures }, atMost(goal));
      };
      return [
        await compare('Ten sessions land (ms)', false, 1.3),
        await compare('The same, with a ten-second check (ms)', true, 1.5),
      ];
    }),
};
