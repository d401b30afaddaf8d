import type { Isolation, PreparedLaunch, Profile } from '../../agents/profile.ts';
import type { Environment } from '../../base/environment.ts';

/** How one run of a session's program was started. */
export interface Launched extends Pick<PreparedLaunch, 'withoutHooks' | 'ready' | 'typedPrompt'> {
  profile: Profile;
  isolation?: Isolation;
  /** Unset on a host. */
  cwd?: string;
  env: Environment;
  promptArgs: string[];
  isHeadless: boolean;
  /** The agent waits for this at each of its hooks. */
  atEachHook?(): Promise<void>;
}
