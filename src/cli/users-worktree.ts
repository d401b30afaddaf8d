// A command acts on the project, wherever it is run. In a worktree that the user made, that must not come as a surprise.

import { basename, join, relative } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { isWithin, readIfPresent } from '../base/files.ts';
import { WORKTREE_MARKER } from '../base/project.ts';
import { parseOrNothing } from '../base/state-file.ts';
import type { Client } from '../client/client.ts';
import type { Params } from '../protocol/api.ts';
import type { Invocation } from './invocation.ts';
import { printProgress } from './output.ts';

export const NAMES_HEAD = /^(HEAD|@)(?=$|[~^])/;

interface UsersWorktree {
  path: string;
  adminId: string;
  /** The main checkout. */
  root: string;
  /** The session that it has become. */
  session?: string;
}

/** The user's own worktree, if the command is run in one. In the pane of an adopted one, that counts as a session instead. */
export async function usersWorktree(invocation: Invocation): Promise<UsersWorktree | undefined> {
  const { linked, project } = (await invocation.locateIfAny()) ?? {};
  if (!linked || !project || process.env.SPINNEY_WORKTREE === linked.path) return undefined;
  const marker = await readIfPresent(join(linked.admin, WORKTREE_MARKER));
  const ours = parseOrNothing<{ worktree?: { name: string; adopted?: boolean } }>(marker ?? '')?.worktree;
  if (ours && !ours.adopted) return undefined;
  return { path: linked.path, adminId: basename(linked.admin), root: project.root, session: ours?.name };
}

/** For a program with no worktree of its own. A notice would come too late, as it changes files at once. */
export async function refuseMainCheckout(invocation: Invocation, subject = 'That'): Promise<void> {
  const here = await usersWorktree(invocation);
  if (!here) return;
  const { path, root, session } = here;
  const toStay = session ? `spinney new --in ${session}` : 'spinney adopt .';
  throw new SpinneyError(
    'other-worktree',
    `${subject} would run in the main checkout, ${root}, and you are in the worktree ${path}.`,
    `To work here, run "${toStay}". If you do mean the main checkout, go there or name it with -C.`,
  );
}

/** Says that new sessions will lack this worktree's work, unless it has the target checked out. */
export async function startPointNotice(invocation: Invocation, client: Client): Promise<string | undefined> {
  const here = await usersWorktree(invocation);
  if (!here) return undefined;
  const lead = "New sessions start from the project's target, and not from the worktree that you are in.";
  if (here.session) return `${lead} To start from its work: spinney fork ${here.session}`;
  const { worktrees } = await client.call('adoptable', {});
  return worktrees.some(({ path }) => path === here.path) ? `${lead} To work in it: spinney adopt .` : undefined;
}

/** Where the user wants a session to start. */
interface StartOptions extends Pick<Params<'new'>, 'plain' | 'from'> {
  host?: string | null;
  /** Another option, such as --pr, gives the start point. */
  isStartChosen?: boolean;
}

/** Call it before sessions are started. Returns the start point and the subfolder, relative to the main checkout. */
export async function prepareStart(
  invocation: Invocation,
  options: StartOptions,
): Promise<Pick<Params<'new'>, 'from' | 'subfolder'>> {
  const { host, plain, from, isStartChosen } = options;
  const { project, subfolder } = await invocation.locate();
  const here = host ? undefined : await usersWorktree(invocation);
  if (!here) return { from, subfolder };
  // A bare layout has no main checkout, only a folder around its worktrees.
  if (plain && project.bare && isWithin(here.path, project.root))
    return { subfolder: join(relative(project.root, here.path), subfolder) };
  if (plain) await refuseMainCheckout(invocation);
  if (from !== undefined) return { from: await revisionHere(invocation, from), subfolder };
  const notice = !isStartChosen && (await startPointNotice(invocation, await invocation.connect()));
  if (notice) printProgress(notice);
  return { subfolder };
}

/** The server would take HEAD for the main checkout's. */
export async function revisionHere(invocation: Invocation, revision: string): Promise<string> {
  const here = await usersWorktree(invocation);
  return here ? revision.replace(NAMES_HEAD, () => `worktrees/${here.adminId}/HEAD`) : revision;
}

/** In the user's own worktree, says that the command acts on the main checkout, whose path `sentence` is given. */
export async function noteMainCheckout(invocation: Invocation, sentence: (root: string) => string): Promise<void> {
  const here = await usersWorktree(invocation);
  if (here) printProgress(sentence(here.root));
}

/** For a command that was given no session's name, perhaps in the belief that this worktree is one. */
export async function adviceOnAdopting(invocation: Invocation): Promise<string | undefined> {
  const here = await usersWorktree(invocation).catch(() => undefined);
  if (!here) return undefined;
  return here.session
    ? `The worktree that you are in is the session ${here.session}.`
    : 'The worktree that you are in is not a session, until you run "spinney adopt ." there.';
}
