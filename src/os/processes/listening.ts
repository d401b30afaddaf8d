import { difference } from 'es-toolkit';
import { HAS_PROC } from './process.ts';
import { type Listener, type ListeningSocket, type Process, processTable, withDescendants } from './process-table.ts';
import { isGraphicalEditor, isShared, isTerminalEditor, programName } from './users-programs.ts';

/** A program and all that came from it. */
export interface Family {
  /** The program, while it runs. It leads a Unix session. */
  leader: number | null;
  /** As `NAME=value`. It tells those that have lost their parent. */
  variable: string;
}

export interface FamilyListener extends Listener {
  /** It is in the program's own Unix session, or is a part of opencode. */
  isInside: boolean;
}

/** opencode's server leads a Unix session of its own, and so does all that it starts. It marks the commands among those. */
const OPENCODE = { server: /opencode\S* serve --stdio/, command: 'OPENCODE_TERMINAL=1' };

/**
 * Who holds these sockets in each family, apart from the user's editors, browsers and key agents. `shared` is a variable
 * that every family has.
 */
export async function listenersIn(
  families: Family[],
  shared: string,
  sockets: ListeningSocket[],
  hasProc = HAS_PROC,
): Promise<FamilyListener[][]> {
  const table = processTable(hasProc);
  const all = await table.list();
  const pidsOf = (some: Pick<Process, 'pid'>[]): number[] => some.map(({ pid }) => pid);
  const carrying = async (variable: string, among: Process[]): Promise<Process[]> => {
    const pids = among.length > 0 ? await table.carrying(variable, pidsOf(among)) : [];
    return among.filter(({ pid }) => pids.includes(pid));
  };
  const below = (start: Process[]): Process[] => withDescendants(start, all);
  const trees = families.map((family) => below(all.filter(({ leader }) => leader === family.leader)));
  const inTrees = new Set(trees.flat());
  const strays = await carrying(
    shared,
    all.filter((each) => !inTrees.has(each)),
  );
  const related = below([...inTrees, ...strays]);
  const held = await table.listeners(sockets, pidsOf(related));
  if (held.length === 0) return families.map(() => []);

  const commands = await table.arguments(pidsOf(related));
  const isUsers = ({ pid, parent }: Process): boolean => {
    const name = programName(commands.get(pid)?.join(' ') ?? '');
    return isShared(name, !commands.has(parent)) || isGraphicalEditor(name) || isTerminalEditor(name);
  };
  const users = pidsOf(below(related.filter(isUsers)));
  const wanted = held.filter(({ pid }) => !users.includes(pid));
  const ofOpencode = below(related.filter(({ pid }) => OPENCODE.server.test(commands.get(pid)?.join(' ') ?? '')));
  const parts = difference(ofOpencode, below(await carrying(OPENCODE.command, ofOpencode)));
  const servingStrays = strays.filter((stray) => below([stray]).some(({ pid }) => pidsOf(wanted).includes(pid)));
  return Promise.all(
    families.map(async ({ leader, variable }, index) => {
      const members = [...(trees[index] ?? []), ...below(await carrying(variable, servingStrays))];
      return wanted.flatMap((listener) => {
        const member = members.find(({ pid }) => pid === listener.pid);
        return member ? { ...listener, isInside: member.leader === leader || parts.includes(member) } : [];
      });
    }),
  );
}
