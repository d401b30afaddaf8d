import type { ErrorReport } from '../base/errors.ts';
import { hostBehind } from '../protocol/host-names.ts';
import { askInTerminal } from './ask.ts';
import type { Invocation } from './invocation.ts';

/** Puts a question about other people's code to the user, if there is one at the terminal. Returns whether they agreed. */
export async function askForTrust(invocation: Invocation, refusal: ErrorReport): Promise<boolean> {
  const shown = refusal.details ?? [];
  const text = [refusal.message, ...shown.map((line) => `    ${line}`), 'Trust it? [y/N]'].join('\n');
  if (!/^\s*y(es)?\s*$/i.test((await askInTerminal?.({ text, isSecret: false })) ?? '')) return false;
  await (await invocation.connect()).call('trust', { shown }, { host: hostBehind(refusal) ?? undefined });
  return true;
}
