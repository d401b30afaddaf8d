import { type Environment, omitVariables } from '../base/environment.ts';
import { ASKPASS_SCRIPT } from '../base/install.ts';

/** Ctrl+C, which at a passphrase prompt ends the program that asks. */
export const DECLINE = '\x03';

/** Has git and ssh fail where they would ask. Credential helpers and key agents still work. */
export const NEVER_ASK = {
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  SSH_ASKPASS: '',
  SSH_ASKPASS_REQUIRE: 'never',
  GCM_INTERACTIVE: 'never',
};

/** Has gpg, ssh and git ask on this terminal, unless the user has a window or a script for that. */
export function askingOn(device: string, env: Environment): Environment {
  const isForced = ['prefer', 'force'].includes(env.SSH_ASKPASS_REQUIRE ?? '');
  const hasOwnAskpass = env.SSH_ASKPASS && (isForced || env.DISPLAY || env.WAYLAND_DISPLAY);
  const askpass: Environment = hasOwnAskpass ? {} : { SSH_ASKPASS: ASKPASS_SCRIPT, SSH_ASKPASS_REQUIRE: 'force' };
  return { ...env, ...askpass, GPG_TTY: device, TERM: env.TERM || 'xterm-256color' };
}

export function canAsk(env: NodeJS.ProcessEnv): boolean {
  return env.GPG_TTY !== undefined;
}

/** Less what would open a prompt on a terminal that another program is reading. */
export function withoutPrompts(env: NodeJS.ProcessEnv): Environment {
  const isOurAskpass = env.SSH_ASKPASS === ASKPASS_SCRIPT;
  return omitVariables(env, (name) => name === 'GPG_TTY' || (isOurAskpass && name.startsWith('SSH_ASKPASS')));
}
