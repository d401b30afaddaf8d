import type { ErrorReport } from '../../base/errors.ts';

/** Whether a refusal asks about other people's code. The other kind of `untrusted` is about project.json alone. */
export function asksAboutCode({ code, message }: ErrorReport): boolean {
  return code === 'untrusted' && message.endsWith(RUNS_AS_YOU);
}

export const RUNS_AS_YOU = 'code would run as you.';
