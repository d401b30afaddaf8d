import type { Host } from './host-list.ts';
import { RemoteScript, type SshOptions } from './remote-script.ts';
import { CONNECT, PROBE } from './scripts.ts';

export interface HostFacts {
  /** The host's path, made absolute. */
  folder: string;
  /** As uname has it: "Linux-x86_64". */
  platform: string;
  /** The account's login shell. */
  shell: string;
  isProject: boolean;
  hasNode: boolean;
  /** Those asked about that a login shell would find. */
  programs: string[];
}

/** Leaves a master behind, so that ssh has no more questions for whoever uses it next. */
export async function logIn(host: Host, options: SshOptions): Promise<void> {
  const script = await RemoteScript.start(host, CONNECT, [], options);
  await script.until('done');
}

/** Looks at a host, and needs nothing installed there. Refuses one that cannot be reached or lacks its folder. */
export async function probeHost(host: Host, programs: string[], options: SshOptions): Promise<HostFacts> {
  const script = await RemoteScript.start(host, PROBE, [host.path, ...programs], options);
  const said = await script.until('done');
  return {
    folder: said.get('folder')?.[0] ?? host.path,
    platform: said.get('platform')?.[0] ?? '',
    shell: said.get('shell')?.[0] ?? '/bin/sh',
    isProject: said.has('project'),
    hasNode: said.has('node'),
    programs: said.get('has') ?? [],
  };
}
