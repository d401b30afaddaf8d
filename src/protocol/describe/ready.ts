// The words for the merges and checks that happen by themselves, shared so that a key and its command say the same.
import { fullName } from '../host-names.ts';
import type { ReadyMerge } from '../methods/ready.ts';
import type { SessionInfo, WhenReady } from '../sessions.ts';

/** For a column or a row. */
export const READY_WORDS: Record<WhenReady['state'], string> = {
  waiting: 'when ready',
  held: 'held',
  merging: 'merging',
  'gave-up': 'gave up',
};

export function isPending(whenReady: WhenReady | null): boolean {
  return !!whenReady && whenReady.state !== 'gave-up';
}

export function describeReadyMerge(merge: ReadyMerge): string {
  const { state, reason, failures } = merge;
  const name = fullName(merge);
  if (state === 'gave-up') return `Gave up merging ${name}. ${reason}`;
  if (state === 'held') return `${name} will be merged after its next turn. ${reason}`;
  if (state === 'merging') return `${name} has finished, and is being merged.`;
  return `${name} will be merged when it has ${failures > 0 ? 'fixed its failure' : 'finished'}.`;
}

/** For a session's line in a list. */
export function describeLanding({ check, whenReady }: SessionInfo): string {
  const note = (words: string, reason: string | null): string => `(${words}${reason ? `: ${reason}` : ''})`;
  const checked = check && note(check.state === 'unchecked' ? 'not checked' : `check ${check.state}`, check.reason);
  const words = whenReady && `${whenReady.state === 'merging' ? '' : 'merge '}${READY_WORDS[whenReady.state]}`;
  return [checked, words && note(words, whenReady.reason)].filter(Boolean).join(' ');
}

/** `place` is as in " on box". */
export function describeCheckAhead(isOn: boolean, place = ''): string {
  return `The check ${isOn ? 'now runs' : 'no longer runs'} by itself after each turn${place}.`;
}

export function describeWithdrawal(merge: ReadyMerge): string {
  return `${fullName(merge)} will not be merged by itself.`;
}
