import { fullName } from '../../protocol/host-names.ts';
import type { SessionState } from '../../protocol/sessions.ts';
import { type CommandSpec, option, parseSeconds } from '../command.ts';

/** The states that the server can tell apart. */
const STATES: SessionState[] = ['exited', 'stopped', 'running', 'setup', 'working', 'needs-input', 'idle'];

export const wait: CommandSpec<{ for?: SessionState; timeout?: number }> = {
  usage: 'wait <name...>',
  summary: 'wait until sessions exit or reach a given state',
  example: 'spinney wait fix-login api-tests --timeout 600',
  options: [
    option('--for <state>', 'wait for this state (default: exited)').choices(STATES),
    option('--timeout <seconds>', 'give up after this long, with exit code 124', parseSeconds),
  ],
  async run(invocation, { operands: sessions, options: { for: state = 'exited', timeout } }) {
    const result = await invocation.call('wait', { sessions, state, timeoutSeconds: timeout });
    const lines = result.sessions.map((each) => `${fullName(each)} ${each.state} ${each.exitCode ?? ''}`.trimEnd());
    invocation.report(result, ...lines);
  },
};
