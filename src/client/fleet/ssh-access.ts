import type { Project } from '../../base/project.ts';
import type { Host } from '../../ssh/host-list.ts';
import type { HostClient, ReachOptions } from '../connect-host.ts';

export type Attempt = Omit<ReachOptions, 'env'>;

/** The way to a project's hosts. */
export interface SshAccess {
  project: Project;
  reach(host: Host, attempt: Attempt): Promise<HostClient>;
  logIn(host: Host, attempt: Attempt): Promise<void>;
}

/** Nothing of ssh is loaded until a host is called. */
export function sshAccess(project: Project, env: NodeJS.ProcessEnv): SshAccess {
  // Told that no one can answer, ssh refuses with the real reason.
  const optionsFor = ({ ask, ...rest }: Attempt): ReachOptions => {
    const hasTerminal = process.stdin.isTTY && (process.stderr.isTTY || process.stdout.isTTY);
    return { ...rest, env, ask: hasTerminal ? ask : undefined };
  };
  return {
    project,
    reach: async (host, attempt) => (await import('../connect-host.ts')).reach(host, optionsFor(attempt)),
    logIn: async (host, attempt) => (await import('../../ssh/probe.ts')).logIn(host, optionsFor(attempt)),
  };
}
