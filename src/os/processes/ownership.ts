import { isWithin } from '../../base/files.ts';
import { KNOWN_AGENTS } from '../../base/known-agents.ts';
import { birthOf, EDITOR_MARK, HAS_PROC } from './process.ts';
import { type Process, processTable, withDescendants } from './process-table.ts';
import {
  isAutomated,
  isEditorOrMultiplexer,
  isGraphicalEditor,
  isShared,
  isTerminalEditor,
  programName,
  type Spared,
} from './users-programs.ts';

/** A program that we started, which leads a Unix session. */
interface Leader {
  pid: number;
  birth: string | null;
}

/** Programs that have left those Unix sessions, and still work in this folder. */
export interface Strays {
  folder: string;
  /** As `NAME=value`. One that has lost its parent too can only be told by this. */
  variable?: string;
}

export interface ProcessTree {
  leaders?: Leader[];
  strays?: Strays;
}

interface Ownership {
  /** Those that we may end. */
  ours: number[];
  spared: Spared[];
}

/** The editors and agents that work in a worktree, and that no session started. */
export async function usersProgramsIn(folder: string): Promise<Spared[]> {
  const table = processTable(HAS_PROC);
  const everyone = (await table.list()).map(({ pid }) => pid);
  const folders = await table.folders(everyone);
  const here = everyone.filter((pid) => isWithin(folders.get(pid)?.normalize() ?? '', folder.normalize()));
  if (here.length === 0) return [];
  const [args, ours] = await Promise.all([table.arguments(here), table.carrying(`SPINNEY_WORKTREE=${folder}`, here)]);
  return here
    .filter((pid) => !ours.includes(pid))
    .map((pid) => ({ pid, name: programName(args.get(pid)?.join(' ') ?? ''), needsFolder: true }))
    .filter(({ name }) => isTerminalEditor(name) || isGraphicalEditor(name) || Object.hasOwn(KNOWN_AGENTS, name));
}

/** An id is not reused while it still names a Unix session, so a different process under it means that ours is over. */
function isCurrent({ pid, birth }: Leader, hasProc: boolean): boolean {
  return [undefined, birth].includes(birthOf(pid, hasProc));
}

/**
 * Decides which of the programs that came from a tree are ours to end. The user's own are not, nor what they
 * started, nor a stray that works elsewhere. `known` were ours a moment ago, and may have lost their parents since.
 */
export async function sortByOwner(tree: ProcessTree, hasProc = HAS_PROC, known: number[] = []): Promise<Ownership> {
  const { strays } = tree;
  const table = processTable(hasProc);
  const all = await table.list();
  const leaders = (tree.leaders ?? []).filter((leader) => isCurrent(leader, hasProc)).map(({ pid }) => pid);
  const isInside = ({ pid, leader }: Process): boolean =>
    leaders.includes(pid) || leaders.includes(leader) || known.includes(pid);
  const everyone = all.map(({ pid }) => pid);
  const carriers = strays?.variable ? await table.carrying(strays.variable, everyone) : [];
  const traced = all.filter((each) => isInside(each) || carriers.includes(each.pid));
  const related = strays ? withDescendants(traced, all) : traced;
  // A terminal that closes ends these too.
  const isAtTheKeyboard = (each: Process): boolean =>
    leaders.includes(each.pid) || (isInside(each) && each.isForeground);
  const pids = related.map(({ pid }) => pid);
  if (related.every(isAtTheKeyboard)) return { ours: pids, spared: [] };

  const [args, folders, windowed, fromEditor] = await Promise.all([
    table.arguments(pids),
    table.folders(pids),
    table.withWindows(pids),
    table.carrying(EDITOR_MARK, pids),
  ]);
  const commandOf = ({ pid }: Process): string => args.get(pid)?.join(' ').trim() ?? '';
  const folder = strays?.folder.normalize();
  const worksHere = ({ pid }: Process): boolean => !!folder && isWithin(folders.get(pid)?.normalize() ?? '', folder);
  const wasGivenIt = (each: Process): boolean =>
    !!folder && [' ', '/'].some((end) => `${commandOf(each)} `.includes(` ${folder}${end}`));
  const childrenOf = ({ pid }: Process): Process[] => related.filter(({ parent }) => parent === pid);
  const isOrphan = ({ parent }: Process): boolean => !pids.includes(parent);
  const isSharedOne = (each: Process): boolean => isShared(programName(commandOf(each)), isOrphan(each));
  // An agent opens terminals for its tools, so a terminal tells only outside the Unix session.
  const hasTerminal = (each: Process): boolean =>
    (isOrphan(each) && each.terminal !== undefined) ||
    childrenOf(each).some(({ terminal }) => terminal !== undefined && terminal !== each.terminal);
  const isUsers = (each: Process): boolean => {
    if (isAtTheKeyboard(each)) return false;
    // Before its options are read: a multiplexer's command line holds that of its first window too.
    if (!isInside(each) && hasTerminal(each)) return true;
    if (isAutomated(commandOf(each))) return false;
    if (isSharedOne(each) || windowed.includes(each.pid)) return true;
    if (isOrphan(each) && fromEditor.includes(each.pid) && !known.includes(each.pid)) return true;
    return !isInside(each) && isEditorOrMultiplexer(programName(commandOf(each)));
  };

  const [ours, users]: [Process[], Process[]] = [[], []];
  const sort = (each: Process, isBelowOurs: boolean): void => {
    if (isUsers(each)) return void users.push(each);
    const isOurs = isBelowOurs && (isInside(each) || worksHere(each));
    if (isOurs) ours.push(each);
    for (const child of childrenOf(each)) sort(child, isOurs);
  };
  for (const root of related.filter(isOrphan)) sort(root, true);

  const theirSessions = withDescendants(users, related).map(({ leader }) => leader);
  const isHere = (each: Process): boolean =>
    withDescendants([each], related).some((member) => worksHere(member) || wasGivenIt(member));
  return {
    // An editor's helper, or a job of a shell in tmux, may have lost its parent.
    ours: ours.filter((each) => isInside(each) || !theirSessions.includes(each.leader)).map(({ pid }) => pid),
    spared: users
      .filter(isHere)
      .map((each) => ({ pid: each.pid, name: programName(commandOf(each)), needsFolder: !isSharedOne(each) })),
  };
}
