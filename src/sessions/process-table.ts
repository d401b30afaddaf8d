import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { isWithin } from '../base/files.ts';
import { linesFrom, workingFolders } from '../base/listings.ts';
import { PS, psColumns, SERVER_TITLE, statFields } from '../base/processes.ts';

export interface Process {
  pid: number;
  parent: number;
  /** Who leads its Unix session. Where only `ps` tells and it has no terminal, who leads its process group. */
  leader: number;
}

/** Daemons that left their Unix session: those that carry this variable and still work in this folder. */
export interface Strays {
  variable: string;
  folder: string;
}

/** What runs on this machine. */
export interface ProcessTable {
  /** Less any Spinney server: one that a command in a pane started has sessions of its own. */
  list(): Promise<Process[]>;
  find(strays: Strays, among: number[]): Promise<number[]>;
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    // The process has ended since it was listed, or is another user's.
    return undefined;
  }
}

export const fromProc: ProcessTable = {
  async list() {
    return readdirSync('/proc').flatMap((entry) => {
      const stat = /^\d+$/.test(entry) && attempt(() => readFileSync(`/proc/${entry}/stat`, 'utf8'));
      if (!stat || stat.startsWith(`${entry} (${SERVER_TITLE}`)) return [];
      const fields = statFields(stat);
      if (fields[0] === 'Z') return [];
      return [{ pid: Number(entry), parent: Number(fields[1]), leader: Number(fields[3]) }];
    });
  },

  async find({ variable, folder }, among) {
    const isStray = (pid: number): boolean =>
      isWithin(readlinkSync(`/proc/${pid}/cwd`), folder) &&
      readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(variable);
    return among.filter((pid) => attempt(() => isStray(pid)));
  },
};

const WITH_ENVIRONMENT = process.platform === 'darwin' ? '-E' : 'e';

/** For macOS. It hides the environment of its own programs, so a stray /bin/sh is not found. */
export const fromPs: ProcessTable = {
  async list() {
    const lines = await linesFrom(PS, ['-A', '-ww', ...psColumns('pid', 'ppid', 'pgid', 'tty', 'stat', 'comm')]);
    const rows = lines.flatMap((line) => {
      const [pid, parent, group, terminal = '', state = 'Z', name] = line.trim().split(/\s+/);
      if (state.startsWith('Z') || name === SERVER_TITLE) return [];
      return [{ pid: Number(pid), parent: Number(parent), group: Number(group), terminal, state }];
    });
    // Its `ps` names no Unix session, but a terminal belongs to just one, whose leader is marked.
    const leaders = rows.filter(({ terminal, state }) => !terminal.startsWith('?') && state.includes('s'));
    const leaderOn = new Map(leaders.map(({ terminal, pid }) => [terminal, pid]));
    return rows.map(({ pid, parent, group, terminal }) => ({ pid, parent, leader: leaderOn.get(terminal) ?? group }));
  },

  async find({ variable, folder }, among) {
    // `ps` garbles whatever is not plain ASCII, so only what comes before that can be compared.
    const [plain = ''] = `${variable} `.split(/[^ -[\]-~]/);
    const lines = await linesFrom(PS, ['-A', '-ww', WITH_ENVIRONMENT, ...psColumns('pid', 'command')]);
    const carriers = lines.filter((line) => `${line} `.includes(` ${plain}`)).map((line) => Number.parseInt(line, 10));
    const suspects = carriers.filter((pid) => among.includes(pid));
    const folders = await workingFolders(suspects);
    return suspects.filter((pid) => isWithin(folders.get(pid) ?? '', folder.normalize()));
  },
};
