import type { CommandSpec } from '../command.ts';
import { activity } from './activity.ts';
import { adopt } from './adopt.ts';
import { answer } from './answer.ts';
import { capture } from './capture.ts';
import { check } from './check.ts';
import { checkpoint } from './checkpoint.ts';
import { checkpoints } from './checkpoints.ts';
import { collect } from './collect.ts';
import { completion } from './completion.ts';
import { conflicts } from './conflicts.ts';
import { dev } from './dev.ts';
import { diff } from './diff.ts';
import { discard } from './discard.ts';
import { doctor } from './doctor.ts';
import { edit } from './edit.ts';
import { fork } from './fork.ts';
import { guard } from './guard.ts';
import { history } from './history.ts';
import { host } from './host.ts';
import { inbox } from './inbox.ts';
import { init } from './init.ts';
import { ls } from './ls.ts';
import { mcp } from './mcp.ts';
import { merge } from './merge.ts';
import { newCommand } from './new.ts';
import { open } from './open.ts';
import { path } from './path.ts';
import { pr } from './pr.ts';
import { push } from './push.ts';
import { queue } from './queue.ts';
import { race } from './race.ts';
import { release } from './release.ts';
import { rename } from './rename.ts';
import { reorder } from './reorder.ts';
import { restore } from './restore.ts';
import { resume } from './resume.ts';
import { rewind } from './rewind.ts';
import { run } from './run.ts';
import { send } from './send.ts';
import { server } from './server.ts';
import { start } from './start.ts';
import { stop } from './stop.ts';
import { swarm } from './swarm.ts';
import { sweep } from './sweep.ts';
import { sync } from './sync.ts';
import { trust } from './trust.ts';
import { undo } from './undo.ts';
import { unlink } from './unlink.ts';
import { wait } from './wait.ts';

/** Under their headings in `--help`. */
export const COMMAND_GROUPS: Record<string, CommandSpec[]> = {
  Sessions: [newCommand, ls, inbox, answer, path, open, dev, send, capture, wait, activity, fork, stop, resume, rename],
  'Your own worktrees': [adopt, release],
  Backlog: [start, edit, reorder],
  Checkpoints: [checkpoints, checkpoint, rewind, restore],
  Tasks: [run, swarm, race, collect, mcp],
  Landing: [diff, conflicts, check, merge, queue, sync, push, pr, undo, history, discard, sweep],
  Setup: [host, unlink, init, doctor, trust, completion, guard, server],
};
