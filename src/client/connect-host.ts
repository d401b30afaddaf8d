import { type ErrorReport, SpinneyError } from '../base/errors.ts';
import { BUILD } from '../base/install.ts';
import { saidOn } from '../protocol/hosts/names.ts';
import { brokeOff, notARepository, notInstalled } from '../ssh/errors.ts';
import type { Host } from '../ssh/host-list.ts';
import { PacketStream } from '../ssh/packet-stream.ts';
import { RemoteScript, type SshOptions } from '../ssh/remote-script.ts';
import { START_RELAY } from '../ssh/scripts.ts';
import { hostTimeout } from '../ssh/timeouts.ts';
import { upload } from '../ssh/upload.ts';
import { type Client, StreamClient } from './client.ts';
import type { FarEnd } from './relay.ts';

/** Three of the relay's beats may go missing. */
const SILENCE_MS = 13_000;
const BEAT_MS = 30_000;

export interface ReachOptions extends SshOptions {
  /** Refuses with "not-installed" in place of an upload to a host that has no build of Spinney. */
  onlyIfInstalled?: boolean;
  /** Refuses in the same way in place of starting a server. */
  onlyIfRunning?: boolean;
}

export type HostClient = Client & { farEnd: FarEnd };

/** The relay speaks as if to a user on its own machine. */
function seenFromHere(host: Host, { code, message, hint, details }: ErrorReport): SpinneyError {
  if (code === 'not-installed') return notInstalled(host);
  if (code === 'not-a-repository') return notARepository(host, host.path, details?.join('\n'));
  return new SpinneyError(code, saidOn(host.name, message), hint, details);
}

/**
 * Reaches the server on a host, and first uploads and starts it if need be. With Spinney there already, that is one
 * call of ssh. The client closes when the link is lost or falls silent.
 */
export async function reach(host: Host, options: ReachOptions): Promise<HostClient> {
  const { onlyIfInstalled, onlyIfRunning } = options;
  const args = [host.path, BUILD, onlyIfRunning ? 'relay-if-running' : 'relay'];
  for (let hasUploaded = false; ; hasUploaded = true) {
    const script = await RemoteScript.start(host, START_RELAY, args, options);
    const said = await script.until('ready', 'done');
    const [ready] = said.get('ready') ?? [];
    if (ready) {
      const stream = new PacketStream(script.output, script.input, {
        beatMs: BEAT_MS,
        silenceMs: hostTimeout(SILENCE_MS, options.env),
      });
      stream.on('close', () => (stream.writableFinished ? script.leave() : script.kill()));
      const farEnd: FarEnd = JSON.parse(ready);
      return Object.assign(new StreamClient(stream), { farEnd, serverBuild: farEnd.build });
    }
    const [failure] = said.get('failed') ?? [];
    if (failure) throw seenFromHere(host, JSON.parse(failure));
    if (onlyIfInstalled && !said.has('other-build')) throw notInstalled(host);
    if (hasUploaded) throw brokeOff(host, 1, '', said.get('build')?.[0]);
    await upload(host, said, options);
  }
}
