// Both ends of the link to a host's server: `reach` runs here, and `relay` runs there.

import { once } from 'node:events';
import { renameSync, symlinkSync } from 'node:fs';
import { createConnection, type Socket } from 'node:net';
import { type Environment, omitVariables } from '../base/environment.ts';
import { type ErrorReport, errorFrom, reportOf, SpinneyError } from '../base/errors.ts';
import { BUILD } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import type { Results } from '../protocol/api.ts';
import { hello } from '../protocol/connection/builds.ts';
import { writeMessage } from '../protocol/connection/wire.ts';
import { saidOn } from '../protocol/host-names.ts';
import { brokeOff, notARepository, notInstalled } from '../ssh/errors.ts';
import type { Host } from '../ssh/host-list.ts';
import { LAST_BEAT, PacketStream } from '../ssh/packet-stream.ts';
import { RemoteScript, type SshOptions } from '../ssh/remote-script.ts';
import { MARK, START_RELAY } from '../ssh/scripts.ts';
import { socketFor } from '../ssh/ssh.ts';
import { hostTimeout } from '../ssh/timeouts.ts';
import { upload } from '../ssh/upload.ts';
import { type Client, StreamClient } from './client.ts';
import { connect, runningServer } from './connect.ts';

/** Three of the relay's beats may go missing. */
const CLIENT_HEARTBEAT = { beatMs: 30_000, silenceMs: 13_000 };
/** sshd may take hours to notice that a laptop has gone, and until then its panes would keep that screen's size. */
const RELAY_HEARTBEAT = { beatMs: 4000, silenceMs: 120_000 };

export interface ReachOptions extends SshOptions {
  /** Refuses with "not-installed" in place of an upload to a host that has no build of Spinney. */
  onlyIfInstalled?: boolean;
  /** Refuses in the same way in place of starting a server. */
  onlyIfRunning?: boolean;
}

/** The server that a relay has reached, and where the host's path lies in its project. */
type FarEnd = Results['hello'] & { root: string; subfolder: string };
export type HostClient = Client & { farEnd: FarEnd };

/** The relay speaks as if to a user on its own machine. */
function seenFromHere(host: Host, { code, message, hint, details }: ErrorReport): SpinneyError {
  if (code === 'not-installed') return notInstalled(host);
  if (code === 'not-a-repository') return notARepository(host, host.path, details?.join('\n'));
  return new SpinneyError(code, saidOn(host.name, message), hint, details);
}

/**
 * Reaches the server on a host, and first uploads and starts it if need be. With Spinney there already, that is one
 * call of ssh, and the relay there is of our own build. The client closes when the link is lost or falls silent.
 */
export async function reach(host: Host, options: ReachOptions): Promise<HostClient> {
  const { onlyIfInstalled, onlyIfRunning } = options;
  const args = [host.path, BUILD, onlyIfRunning ? 'relay-if-running' : 'relay'];
  for (let hasUploaded = false; ; hasUploaded = true) {
    const script = await RemoteScript.start(host, START_RELAY, args, options);
    const said = await script.until('ready', 'done');
    const [ready] = said.get('ready') ?? [];
    if (ready) {
      const silenceMs = hostTimeout(CLIENT_HEARTBEAT.silenceMs, options.env);
      const stream = new PacketStream(script.output, script.input, { ...CLIENT_HEARTBEAT, silenceMs });
      stream.on('close', () => (stream.writableFinished ? script.leave() : script.kill()));
      const farEnd: FarEnd = JSON.parse(ready);
      return Object.assign(new StreamClient(stream), { farEnd, server: farEnd });
    }
    const [failure] = said.get('failed') ?? [];
    if (failure) throw seenFromHere(host, JSON.parse(failure));
    if (onlyIfInstalled && !said.has('other-build')) throw notInstalled(host);
    if (hasUploaded) throw brokeOff(host, 1, '', said.get('build')?.[0]);
    await upload(host, said, options);
  }
}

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
async function greetedSocket(project: Project, env: Environment): Promise<[Socket, Results['hello']]> {
  const socket = createConnection((await runningServer(project))?.socket ?? '');
  writeMessage(socket, { id: 0, method: 'hello', params: hello(env) });
  const [line] = await once(socket, 'data');
  const { result, error } = JSON.parse(`${line}`);
  if (error) throw errorFrom(error);
  return [socket.pause(), result];
}

/** Runs on a host, and joins the client at the other end of ssh to the server of the project that `locate` finds. */
export async function relay(locate: () => Promise<{ project: Project; subfolder: string }>): Promise<void> {
  let monitor: Client | undefined;
  try {
    const { project, subfolder } = await locate();
    const env = loginEnvironment(project);
    monitor = await connect(project, env);
    const [socket, answer] = await greetedSocket(project, env);
    say('ready', { ...answer, root: project.root, subfolder } satisfies FarEnd);

    // A heartbeat is sent only while the server answers, so that one which hangs looks like a lost link.
    const check = async (): Promise<unknown> => monitor?.call('hello', hello({}));
    const packets = new PacketStream(process.stdin, process.stdout, { ...RELAY_HEARTBEAT, check });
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
