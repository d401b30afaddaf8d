import { reportOf } from '../base/errors.ts';
import type { Strategy } from '../protocol/methods/landing.ts';
import type { Invocation } from './invocation.ts';
import { printProgress, printWarning } from './output.ts';

/** The merge itself tells of these, or needs no message. */
const NEEDS_NO_WARNING = ['unknown-session', 'not-isolated', 'nothing-to-describe'];

/** By session id. A session whose agent gives none is left out, and so gets the plain message. */
export async function writeMessages(
  invocation: Invocation,
  names: string[],
  strategy?: Strategy,
): Promise<Record<string, string>> {
  const client = await invocation.connect();
  const write = async (name: string): Promise<[string, string][]> => {
    if (!invocation.json) printProgress(`${name}: asking its agent for a message…`);
    try {
      const { session, message } = await client.call('writeMessage', { session: name, strategy });
      return [[session, message]];
    } catch (error) {
      const { code, message, details = [] } = reportOf(error);
      if (code === 'interrupted') throw error;
      if (!NEEDS_NO_WARNING.includes(code))
        printWarning(`${message} The plain message is used.`, ...details.map((line) => `    ${line}`));
      return [];
    }
  };
  return Object.fromEntries((await Promise.all([...new Set(names)].map(write))).flat());
}
