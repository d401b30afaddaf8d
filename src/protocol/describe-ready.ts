// The words for merges that wait for their agent, shared so that a key and its command say the same.
import { fullName } from './host-names.ts';
import type { ReadyMerge } from './methods/ready.ts';
import type { SessionInfo, WhenReady } from './sessions.ts';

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
export function describeLanding({ whenReady }: SessionInfo): string {
  if (!whenReady) return '';
  const { state, reason } = whenReady;
  return `(${state === 'merging' ? '' : 'merge '}${READY_WORDS[state]}${reason ? `: ${reason}` : ''})`;
}

export function describeWithdrawal(merge: ReadyMerge): string {
  return `${fullName(merge)} will not be merged by itself.`;
}
