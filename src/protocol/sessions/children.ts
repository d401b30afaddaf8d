import type { MergeResult } from '../landing/methods.ts';
import type { SessionState, WaitResult } from './model.ts';

export interface Progress extends WaitResult {
  /** What it asks, or why its turn failed. */
  detail: string | null;
  /** It has been cleaned up, and only its last output is left. */
  removed: boolean;
}

/** No branch moves, so `commit` is null. `target` names the parent. */
export interface CollectResult extends MergeResult {
  collected: true;
  /** The parent's files that were given conflict markers. */
  conflicts: string[];
}

/** Nothing more will happen there until someone acts. */
export function hasFinished(state: SessionState): boolean {
  return state !== 'setup' && state !== 'running' && state !== 'working';
}

/** A merge of a child is a collection. */
export function isCollection(result: MergeResult): result is CollectResult {
  return 'collected' in result;
}
