import { once } from 'node:events';
import { renameSync, symlinkSync } from 'node:fs';
import { createConnection, type Socket } from 'node:net';
import { type Environment, omitVariables } from '../base/environment.ts';
import { errorFrom, reportOf } from '../base/errors.ts';
import type { Project } from '../base/project.ts';
import type { Params, Results } from '../protocol/api.ts';
import { hello } from '../protocol/connection/builds.ts';
import { writeMessage } from '../protocol/connection/wire.ts';
import { LAST_BEAT, PacketStream } from '../ssh/packet-stream.ts';
import { MARK } from '../ssh/scripts.ts';
import { socketFor } from '../ssh/ssh.ts';
import type { Client } from './client.ts';
import { connect, runningServer } from './connect.ts';

const BEAT_MS = 4000;
/** sshd may take hours to notice that a laptop has gone, and until then its panes would keep that screen's size. */
const SILENCE_MS = 120_000;

/** The server that a relay has reached, and where the host's path lies in its project. */
export type FarEnd = Results['hello'] & { root: string; subfolder: string };

function say(word: string, value: unknown = null): void {
  process.stdout.write(`\n${MARK} ${word} ${JSON.stringify(value)}\n`);
}

/** A forwarded ssh agent has a new socket with each connection. Panes outlive those, so they get a link to the latest. */
function loginEnvironment({ root }: Project): Environment {
  const env = omitVariables(process.env, (name) => name === 'SSH_ORIGINAL_COMMAND');
  if (!env.SSH_AUTH_SOCK) return env;
  const link = socketFor(root, 'agent', env);
  symlinkSync(env.SSH_AUTH_SOCK, `${link}-${process.pid}`);
  renameSync(`${link}-${process.pid}`, link);
  return { ...env, SSH_AUTH_SOCK: link };
}

/** The relay says hello in the client's place, so panes get this machine's environment, which never leaves it. */
async function greetedSocket(path: string, params: Params<'hello'>): Promise<[Socket, Results['hello']]> {
  const socket = createConnection(path);
  writeMessage(socket, { id: 0, method: 'hello', params });
  const [line] = await once(socket, 'data');
  const { result, error } = JSON.parse(`${line}`);
  if (error) throw errorFrom(error);
  return [socket.pause(), result];
}

/** Runs on a host, and joins the client at the other end of ssh to the server of the project that `locate` finds. */
export async function relay(
  locate: () => Promise<{ project: Project; subfolder: string }>,
  clientsBuild: string,
): Promise<void> {
  let monitor: Client | undefined;
  try {
    const { project, subfolder } = await locate();
    const env = loginEnvironment(project);
    monitor = await connect(project, env);
    const [socket, answer] = await greetedSocket(
      (await runningServer(project))?.socket ?? '',
      hello(env, clientsBuild),
    );
    say('ready', { ...answer, root: project.root, subfolder } satisfies FarEnd);

    // A heartbeat is sent only while the server answers, so that one which hangs looks like a lost link.
    const check = async (): Promise<unknown> => monitor?.call('hello', hello({}));
    const packets = new PacketStream(process.stdin, process.stdout, { beatMs: BEAT_MS, silenceMs: SILENCE_MS, check });
    packets.on('error', () => {}).pipe(socket);
    socket.on('error', () => packets.end()).pipe(packets);
    await new Promise((resolve) => packets.on('close', resolve).on('finish', resolve));
    await new Promise((resolve) => socket.end(() => resolve(socket.destroy())));
    process.stdin.destroy();
    // If a login script's daemon holds our output open, the client's ssh ends only when it fails to pass this on.
    if (process.stdout.writable) process.stdout.write(LAST_BEAT);
  } catch (error) {
    say('failed', reportOf(error));
    say('done');
  } finally {
    monitor?.close();
  }
}
