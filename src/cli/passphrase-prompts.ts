import { closeSync, openSync } from 'node:fs';
import { isatty, ReadStream, WriteStream } from 'node:tty';
import type { Client } from '../client/client.ts';
import { DECLINE } from '../os/askpass.ts';
import { bare, hostOf } from '../protocol/host-names.ts';

const TERMINAL = '/dev/tty';
/** Our terminal would add a carriage return to a line feed that is meant only to move down. */
const BARE_LINE_FEED = /(?<!\r)\n/g;
const MOVE_DOWN = '\x1bD';

/** A program that has taken all our streams, as an agent does, may be reading the terminal itself. */
function hasTerminal(): boolean {
  try {
    if (![0, 1, 2].some(isatty)) return false;
    closeSync(openSync(TERMINAL, 'r+'));
    return true;
  } catch {
    return false;
  }
}

/** Joins the terminal to a prompt, and holds back our own output, until the function that it returns is called. */
function lendTerminal(onKeys: (keys: string) => void): { screen: WriteStream; takeBack(): void } {
  const keyboard = new ReadStream(openSync(TERMINAL, 'r')).setRawMode(true).setEncoding('utf8');
  const screen = new WriteStream(openSync(TERMINAL, 'w'));
  const ours = [process.stdout, process.stderr];
  for (const stream of ours) stream.cork();
  keyboard.on('data', (keys: string) => {
    if (keys.includes(DECLINE)) screen.write('\n');
    onKeys(keys);
  });
  const takeBack = (): void => {
    keyboard.setRawMode(false).destroy();
    screen.destroy();
    for (const stream of ours) stream.uncork();
  };
  return { screen, takeBack };
}

/** Lets the user of a command answer the passphrase prompts of its operation, if they have a terminal. */
export function answerPrompts(client: Client): void {
  if (!hasTerminal()) return;
  const { columns, rows } = process.stderr.isTTY ? process.stderr : process.stdout;
  client.tell('offerTerminal', { columns: Math.min(columns || 80, 500), rows: Math.min(rows || 24, 500) });
  let lent: ReturnType<typeof lendTerminal> | undefined;
  let asking = '';
  const end = (): void => {
    lent?.takeBack();
    lent = undefined;
  };
  client.on('prompt', ({ id, output }) => {
    asking = id;
    lent ??= lendTerminal((key) => client.tell('promptInput', { id: bare(asking), key }, { host: hostOf(asking) }));
    lent.screen.write(output.replace(BARE_LINE_FEED, MOVE_DOWN));
  });
  client.on('promptEnd', end).on('close', end);
}
