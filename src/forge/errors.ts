import { SpinneyError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Tool } from './tools.ts';

const MINUTE_MS = 60_000;

export function noForge(site?: URL): SpinneyError {
  if (!site)
    return new SpinneyError(
      'no-forge',
      'This project has no remote on GitHub or GitLab.',
      'Add one: git remote add origin URL',
    );
  return new SpinneyError(
    'no-forge',
    `Neither gh nor glab is logged in to ${site.host}.`,
    `If it runs GitHub: gh auth login --hostname ${site.host} (for GitLab, use glab)`,
  );
}

export function toolMissing({ forge, program, homepage }: Tool): SpinneyError {
  return new SpinneyError(
    'forge-tool-missing',
    `Spinney reaches ${forge} through ${program}, which is not installed.`,
    `Install it from ${homepage}, then run: ${program} auth login`,
  );
}

export function loggedOut({ program }: Tool, { host }: URL): SpinneyError {
  return new SpinneyError(
    'forge-logged-out',
    `${program} is not logged in to ${host}.`,
    `Log in: ${program} auth login --hostname ${host}`,
  );
}

export function offline({ host }: URL, details: string[]): SpinneyError {
  return new SpinneyError('forge-offline', `${host} does not answer.`, 'Check your network, then try again.', details);
}

export function notFound({ program }: Tool, site: URL, what?: string): SpinneyError {
  const repository = site.pathname.slice(1);
  return new SpinneyError(
    'forge-not-found',
    what ? `${repository} has no ${what}.` : `${site.host} has no repository ${repository} that you can see.`,
    what ? `Look up its number at ${site}` : `Check the remote's address, and your account: ${program} auth status`,
  );
}

export function refused({ forge, program }: Tool, details: string[]): SpinneyError {
  const hint = `Put right what ${program} reports, then try again.`;
  return new SpinneyError('forge-refused', `${forge} refused the request.`, hint, details);
}

export class RateLimited extends SpinneyError {
  /** The inherited test would pass any SpinneyError. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof SpinneyError && 'retryAt' in value;
  }

  /** In milliseconds since 1970. */
  readonly retryAt: number;

  constructor({ host }: URL, headers: Headers) {
    const waitMs = Math.max(waitAskedBy(headers), MINUTE_MS);
    const hint = `Try again in ${plural(Math.ceil(waitMs / MINUTE_MS), 'minute')}.`;
    super('forge-rate-limited', `You have reached your rate limit on ${host}.`, hint);
    this.retryAt = Date.now() + waitMs;
  }
}

function waitAskedBy(headers: Headers): number {
  const seconds = Number(headers.get('retry-after'));
  if (seconds > 0) return seconds * 1000;
  const ofLimit = (name: string): string | null =>
    headers.get(`x-ratelimit-${name}`) ?? headers.get(`ratelimit-${name}`);
  // Every answer says when the hour ends, which matters only if its quota is what ran out.
  if (Number(ofLimit('remaining')) > 0) return 0;
  // By the server's clock, since ours may be wrong.
  return (Number(ofLimit('reset')) || 0) * 1000 - (Date.parse(headers.get('date') ?? '') || Date.now());
}
