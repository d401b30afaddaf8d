// What an agent is doing shows in the sidebar, in `ls` and to other agents, so a command's values are left out.

import { basename, isAbsolute, relative } from 'node:path';
import { isWithin } from '../../base/files.ts';
import { oneLine } from '../../base/text.ts';
import { looksSecret, namesSecret } from '../../protocol/secrets.ts';
import type { Action } from './metering.ts';

const MAX_CHARS = 100;
const MAX_WORDS = 4;

/** What comes before the command itself: a change of folder, or a variable. */
const PRELUDE = /^(?:\s*(?:cd\s+(?:"[^"]*"|'[^']*'|[^\s"';&])+\s*(?:&&|;|\n)|\w+=[\w./:@+-]*\s))*\s*/;
const PLAIN_WORD = /^[\p{L}\p{N}.~/][\p{L}\p{N}._/:+-]*$/u;
const SUBCOMMAND = /^[a-z][a-z\d:_-]*$/;
const FILE_NAME = /^\.\/|\.[a-z]{1,4}$/;
/** What follows these is the name of a script or of a further command. */
const LEADS_ON = /^(run|exec|compose|npx)$/;
/** These print what follows, or log in with it. */
const TAKES_TEXT = /^(echo|printf|yes|export|login|set|put|.*passwd)$/;

function shortened(text: string): string {
  return oneLine(text.slice(0, MAX_CHARS * 10).replace(/\p{Cc}/gu, ' '), MAX_CHARS);
}

/** The program and its first plain words, as in "npm run build". It stops at the first that may be a value. */
function describeCommand(command: string): string {
  const rest = command.slice(0, 2000).replace(PRELUDE, '').trim();
  const [first = ''] = rest.split(/[\n;|&]/);
  const words = first.trim().split(/\s+/);
  const isShown = (word: string, at: number): boolean => {
    const before = basename(words[at - 1] ?? '');
    const isValue = namesSecret(before) || TAKES_TEXT.test(before);
    // Any other argument may be a password, which nothing tells from a word.
    const isKnown = at === 0 || FILE_NAME.test(word) || (SUBCOMMAND.test(word) && (at === 1 || LEADS_ON.test(before)));
    return (
      at < MAX_WORDS && isKnown && PLAIN_WORD.test(word) && !word.includes('://') && !looksSecret(word) && !isValue
    );
  };
  const end = words.findIndex((word, at) => !isShown(word, at));
  const shown = (end === -1 ? words : words.slice(0, end)).join(' ');
  if (!shown) return 'Run a command';
  return shown === rest ? shown : `${shown} …`;
}

/** As in "Edit src/auth.ts" or "npm test". Paths are given from `folder`, and outside it by their last part. */
export function describeAction(action: Action, folder: string): string {
  if ('command' in action) return shortened(describeCommand(action.command));
  const { verb, path } = action;
  if (typeof path !== 'string') return shortened(verb);
  const fromFolder = isWithin(path, folder) ? relative(folder, path) : `…/${basename(path)}`;
  return shortened(`${verb} ${isAbsolute(path) ? fromFolder : path}`);
}

/** An agent's own words, from its title or its status report, without the spinner or the name before them. */
export function describeWords(text: string): string {
  const words = shortened(text.replace(/^OC \| |^OpenCode$|^[^\p{L}\p{N}]+/u, '')).split(' ');
  // It may quote a command.
  const end = words.findIndex((word, at) => /^-\S|=|:\S*@/.test(word) || looksSecret(word) || isLabel(words[at - 1]));
  return end === -1 ? words.join(' ') : [...words.slice(0, end), '…'].join(' ');
}

function isLabel(word = ''): boolean {
  return word.endsWith(':') && namesSecret(word.slice(0, -1));
}
