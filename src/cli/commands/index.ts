import type { CommandSpec } from '../command.ts';
import { capture } from './capture.ts';
import { discard } from './discard.ts';
import { doctor } from './doctor.ts';
import { fork } from './fork.ts';
import { history } from './history.ts';
import { init } from './init.ts';
import { ls } from './ls.ts';
import { merge } from './merge.ts';
import { newCommand } from './new.ts';
import { resume } from './resume.ts';
import { send } from './send.ts';
import { server } from './server.ts';
import { stop } from './stop.ts';
import { sweep } from './sweep.ts';
import { trust } from './trust.ts';
import { undo } from './undo.ts';
import { unlink } from './unlink.ts';
import { wait } from './wait.ts';

/** In the order of `--help`. */
export const COMMANDS: CommandSpec[] = [
  newCommand,
  ls,
  send,
  capture,
  wait,
  fork,
  stop,
  resume,
  merge,
  discard,
  undo,
  history,
  sweep,
  unlink,
  init,
  doctor,
  trust,
  server,
];
