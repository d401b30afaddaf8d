import { SpinneyError } from '../../base/errors.ts';
import type { CommandSpec } from '../command.ts';

/** The operands that each action takes. */
const ACTIONS = { add: ['NAME', 'DESTINATION:PATH'], ls: [], check: ['NAME'], rm: ['NAME'] };

export const host: CommandSpec = {
  usage: 'host <add|ls|check|rm> [name] [destination:path]',
  summary: 'add, list, check or remove a remote host',
  example: 'spinney host add box me@server:/srv/shop',
  async run(invocation, { operands: [action = '', ...operands] }) {
    const [name = '', address = ''] = operands;
    // Spinney runs these itself: one for ssh, and the others on a host.
    if (action === 'askpass') return (await import('../../ssh/askpass.ts')).putQuestion(process.env);
    const actions = await import('../host-actions.ts');
    if (action === 'relay' || action === 'relay-if-running') return actions.runRelay(name, action === 'relay');

    if (!Object.hasOwn(ACTIONS, action)) {
      throw new SpinneyError('usage', `"spinney host" cannot "${action}".`, 'Use "add", "ls", "check" or "rm".');
    }
    const known = action as keyof typeof ACTIONS;
    if (operands.length !== ACTIONS[known].length) {
      const usage = ['spinney host', action, ...ACTIONS[known]].join(' ');
      throw new SpinneyError('usage', `That is not how "host ${action}" is used.`, `Run it as: ${usage}`);
    }
    return actions[known](invocation, name, address);
  },
};
