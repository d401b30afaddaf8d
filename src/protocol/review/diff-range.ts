/** As `only`: what a session has not committed yet. */
export const UNCOMMITTED = 'uncommitted';
export const DEFAULT_CONTEXT = 3;
export const MAX_CONTEXT = 1_000_000;
