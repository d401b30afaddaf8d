import type { ErrorReport } from '../../base/errors.ts';

/** Of a program's output, a dialog shows the end. The queue's page has the rest. */
const MAX_OUTPUT_LINES = 8;

/** Its details are what a check or a hook printed, and not a list of files. */
export function hasOutput({ code }: ErrorReport): boolean {
  return ['check-failed', 'hook-refused', 'message-refused'].includes(code);
}

/** A failed merge, as a dialog shows it. */
export function forDialog(error: ErrorReport, hint: string): ErrorReport {
  return { ...error, hint, details: hasOutput(error) ? error.details?.slice(-MAX_OUTPUT_LINES) : error.details };
}
