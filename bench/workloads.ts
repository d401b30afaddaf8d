import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { eventually } from '../test/support/eventually.ts';
import type { Sandbox } from '../test/support/sandbox.ts';
import type { Pane } from './multiplexers/multiplexer.ts';

const FILES_PER_FOLDER = 50;
export const MANY = { folders: 5000, filesEach: 10 };

let python: string | undefined;

export function workload(name: 'probe' | 'busy' | 'still', ...args: string[]): string[] {
  // The interpreter itself: a version manager's shim would not work in the sandbox's environment.
  python ??= execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
  return [python, fileURLToPath(new URL(`workloads/${name}.py`, import.meta.url)), ...args];
}

export const probePane = (): Pane => ({ name: 'probe', command: workload('probe') });

export function busyPanes(count: number): Pane[] {
  return Array.from({ length: count }, (_, index) => ({ name: `busy-${index}`, command: workload('busy') }));
}

/** The last line of a still pane. It has no space, which a multiplexer may draw as a move of the cursor. */
export const endOf = ({ name }: Pick<Pane, 'name'>): string => `[${name}.END]`;

/** Each prints some lines and then nothing more. */
export function stillPanes(count: number, lines: number): Pane[] {
  return Array.from({ length: count }, (_, index) => {
    const name = `still-${index}`;
    return { name, command: workload('still', `${lines}`, endOf({ name })) };
  });
}

export async function allPrinted(box: Sandbox, panes: Pane[]): Promise<void> {
  for (const pane of panes) {
    await eventually(async () => {
      if (!(await box.pane(pane.name)).includes(endOf(pane))) throw new Error(`${pane.name} has not printed its end.`);
    });
  }
}

/** Gives a session 50,000 untracked files. */
export function addManyFiles(box: Sandbox, session: string): void {
  for (let folder = 0; folder < MANY.folders; folder++)
    for (let file = 0; file < MANY.filesEach; file++)
      box.write(box.in(session, `folder-${folder}/${file}.ts`), `export const n = ${folder}${file};\n`);
}

/** Commits that many small files, with whatever else has been written. */
export function makeLarge(box: Sandbox, files = 10_000, filesPerFolder = FILES_PER_FOLDER): void {
  for (let file = 0; file < files; file++) {
    box.write(`folder-${file % (files / filesPerFolder)}/file-${file}.txt`, `Line of file ${file}\n`.repeat(20));
  }
  box.git('config', 'gc.auto', '0');
  box.commit('Many files');
  box.git('gc', '--quiet');
}

/** Leaves every session with an uncommitted file of its own, and every other one with a commit too. */
export function doSomeWork(box: Sandbox, panes: Pane[]): void {
  for (const [index, { name }] of panes.entries()) {
    box.write(box.in(name, `${name}.txt`), `Added by ${name}\n`);
    if (index % 2 === 1) continue;
    box.commit(name, box.in(name));
    box.write(box.in(name, `${name}.txt`), `Edited by ${name}\n`);
  }
}
