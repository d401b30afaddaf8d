import { readFile, readlink } from 'node:fs/promises';
import { basename } from 'node:path';
import { listIfPresent } from '../base/files.ts';
import { linesFrom, workingFolders } from '../base/listings.ts';
import { HAS_PROC, PS, psColumns, statFields } from '../base/processes.ts';

export interface GitProcess {
  pid: number;
  /** Its process group. */
  group: number;
  args: string[];
  /** Where it works, if the system tells us. */
  cwd?: string;
}

async function fromProc(pid: number): Promise<GitProcess | undefined> {
  try {
    const args = (await readFile(`/proc/${pid}/cmdline`, 'utf8')).split('\0');
    if (!isGit(args)) return undefined;
    const group = Number(statFields(await readFile(`/proc/${pid}/stat`, 'utf8'))[2]);
    return { pid, group, args, cwd: await readlink(`/proc/${pid}/cwd`).catch(() => undefined) };
  } catch {
    // It has ended since it was listed.
    return undefined;
  }
}

/** The second place is for a script that stands in for git, which comes after its interpreter. */
function isGit(args: string[]): boolean {
  return args.slice(0, 2).some((arg) => /^git(-|$)/.test(basename(arg)));
}

/** Every git that is running on this machine. */
export async function listGitProcesses(hasProc = HAS_PROC): Promise<GitProcess[]> {
  if (hasProc) {
    const pids = (await listIfPresent('/proc')).map(Number).filter(Number.isInteger);
    return (await Promise.all(pids.map(fromProc))).filter((each) => each !== undefined);
  }
  const gits = (await linesFrom(PS, ['-A', '-ww', ...psColumns('pid', 'pgid', 'command')]))
    .map((line) => line.trim().split(/\s+/))
    .map(([pid, group, ...args]) => ({ pid: Number(pid), group: Number(group), args }))
    .filter(({ args }) => isGit(args));
  const folders = await workingFolders(gits.map(({ pid }) => pid));
  return gits.map((each) => ({ ...each, cwd: folders.get(each.pid) }));
}
