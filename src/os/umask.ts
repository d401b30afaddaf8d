/** Read once, at the start. Reading it clears it for a moment, also for any file that another thread makes just then. */
export const UMASK = process.umask();
