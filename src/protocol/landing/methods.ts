export {
  type CollectResult,
  type HistoryEntry,
  LANDING_METHODS,
  type LandingEvents,
  type MergeOptions,
  type MergeResult,
  type PushResult,
  type QueueItem,
  type QueueState,
  type Strategy,
  type SyncResult,
  type UndoResult,
} from '../methods/landing.ts';
