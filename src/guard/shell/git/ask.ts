import { errnoOf } from '../../../base/errors.ts';
import { configEntries } from '../../../base/git-config-list.ts';
import type { Arg } from '../state.ts';

const GIT_TIMEOUT_MS = 10_000;

/** What git prints, or undefined if it fails. Only a rare command needs this, so the means are loaded late. */
export function askGit(args: string[], cwd: Arg, env: NodeJS.ProcessEnv): Arg {
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status, stdout, error } = spawnSync('git', args, {
    cwd,
    env,
    encoding: 'utf8',
    timeout: GIT_TIMEOUT_MS,
    killSignal: 'SIGKILL',
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  // Silence must not pass for "there is no such alias".
  if (errnoOf(error) === 'ETIMEDOUT') throw new Error('git did not answer in time');
  return status === 0 ? stdout.trimEnd() : undefined;
}

/** Git's settings. A key is spelled as git lists it: in lower case, but for a middle part. */
export class Config {
  private entries?: [key: string, value: string][];

  /** `list` gives the output of `git config --list -z`, and is called only if a setting is asked for. */
  constructor(private readonly list: () => Arg) {}

  matching(pattern: RegExp): string[] {
    return this.where((key) => pattern.test(key));
  }

  values(key: string): string[] {
    return this.where((each) => each === key);
  }

  value(key: string): string | undefined {
    return this.values(key).at(-1);
  }

  isOn(key: string): boolean {
    return !/^(false|no|off|0|)$/i.test(this.value(key) ?? '');
  }

  private where(isWanted: (key: string) => boolean): string[] {
    this.entries ??= configEntries(this.list() ?? '');
    return this.entries.filter(([key]) => isWanted(key)).map(([, value]) => value);
  }
}
