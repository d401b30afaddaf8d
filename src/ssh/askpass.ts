import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createConnection, createServer } from 'node:net';
import { json, text as readText } from 'node:stream/consumers';
import { newId } from '../base/ids.ts';
import { ASKPASS_SCRIPT, CLI_SCRIPT } from '../base/install.ts';
import { socketFor } from './ssh.ts';

/** A password, a passphrase, a code, or whether to accept a host key, in ssh's own words. */
export interface Question {
  text: string;
  isSecret: boolean;
}

/** Undefined if the user will not answer. */
export type Ask = (question: Question) => Promise<string | undefined>;

interface Prompt {
  text: string;
  /** ssh's SSH_ASKPASS_PROMPT: "confirm" for yes or no, and "none" for a message that takes no answer. */
  kind?: string;
}

/** Has ssh run bin/askpass for each question. Before OpenSSH 8.4 it does that only if there seems to be a display. */
export function askpassEnvironment(env: NodeJS.ProcessEnv, socket: string): NodeJS.ProcessEnv {
  return {
    ...env,
    DISPLAY: env.DISPLAY || 'none',
    SSH_ASKPASS: ASKPASS_SCRIPT,
    SSH_ASKPASS_REQUIRE: 'force',
    SPINNEY_NODE: process.execPath,
    SPINNEY_CLI: CLI_SCRIPT,
    SPINNEY_ASK_SOCKET: socket,
  };
}

/** Answers travel through a socket that only the user can reach, and are never in a file or a command line. */
export function listenForQuestions(
  env: NodeJS.ProcessEnv,
  ask: Ask,
  tell: (text: string) => void,
): { socket: string; close(): void } {
  const answer = async ({ text, kind }: Prompt): Promise<string | undefined> => {
    if (kind === 'none') return void tell(text);
    if (kind === 'confirm') return ask({ text: `${text} (yes/no)`, isSecret: false });
    return ask({ text: text.trimEnd(), isSecret: !/\(yes\/no|type 'yes'/.test(text) });
  };
  const server = createServer({ allowHalfOpen: true }, (peer) => {
    peer.on('error', () => {});
    json(peer.iterator({ destroyOnReturn: false }))
      .then((prompt) => answer(prompt as Prompt))
      .then(
        (given) => peer.end(given === undefined ? '' : `${given}\n`),
        () => peer.destroy(),
      );
  });
  const socket = socketFor(newId(), 'ask', env);
  server.listen(socket);
  return { socket, close: () => server.close() };
}

/** The other end, in the program that ssh runs: prints the answer, and fails if there is none. */
export async function putQuestion(env: NodeJS.ProcessEnv): Promise<void> {
  const peer = createConnection(env.SPINNEY_ASK_SOCKET ?? '');
  await once(peer, 'connect');
  peer.end(JSON.stringify({ text: env.SPINNEY_QUESTION ?? '', kind: env.SSH_ASKPASS_PROMPT } satisfies Prompt));
  const answer = await readText(peer);
  process.stdout.write(answer);
  if (answer === '') process.exitCode = 1;
}

/**
 * Ends a process group and removes a file if we die, in whatever way, and returns what calls that off. A signal handler
 * would miss SIGKILL, and would change what Ctrl-C does in commands that have their own.
 */
export function startWatchdog(group: number, file: string): () => void {
  const watcher = spawn('/bin/sh', ['-c', 'read never; kill -s TERM -- "-$0"; rm -f -- "$1"', `${group}`, file], {
    env: { PATH: '/usr/bin:/bin' },
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  watcher.on('error', () => {});
  return () => void watcher.kill('SIGKILL');
}
