// What operations claim, beside worktrees by their ids.

/** One undo at a time, so that two never choose the same entry. */
export const UNDO = 'undo';
/** Followed by any id: a discard or a collection under way, which a bare undo must wait for. */
export const DEED = 'deed:';
/** Followed by a name that has been chosen for a session which is not there yet. */
export const NAME = 'name:';
