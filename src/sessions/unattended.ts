import type { Environment } from '../base/environment.ts';
import type { Program } from './pty.ts';

/**
 * Runs its arguments with no input and no controlling terminal, as a CI job would. A shell cannot do that, since macOS
 * has no `setsid` program. The terminal's signals no longer reach the program, so they are passed on.
 */
const DETACH = `
const [program, ...args] = process.argv.slice(1);
const child = require('node:child_process').spawn(program, args, { detached: true, stdio: ['ignore', 1, 2] });
const signal = (name) => { try { process.kill(-child.pid, name); } catch {} };
for (const name of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(name, signal);
child.on('error', (error) => { console.error(error.message); process.exit(127); });
child.on('exit', (code, name) => { signal('SIGHUP'); process.exit(code ?? 128 + require('node:os').constants.signals[name]); });
`;

/** The same program, with nowhere to put a question: it takes the default or fails, and never waits. */
export function unattended({ command, cwd, env }: Program): Program {
  // With no terminal, ssh and git would open a window to ask in. One who sets the variable has a helper that does not.
  const noWindow: Environment = env.SSH_ASKPASS_REQUIRE ? {} : { SSH_ASKPASS_REQUIRE: 'never', SSH_ASKPASS: '' };
  return {
    command: [process.execPath, '--input-type=commonjs', '--eval', DETACH, '--', ...command],
    cwd,
    env: { ...env, ...noWindow, GIT_TERMINAL_PROMPT: '0', GCM_INTERACTIVE: 'never' },
  };
}
