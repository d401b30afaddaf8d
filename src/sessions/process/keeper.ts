import { closeSync, existsSync, openSync } from 'node:fs';
import { unlessFailing } from '../../base/errors.ts';
import { SERVER_SCRIPT } from '../../base/install.ts';
import { spawnServer } from '../../os/spawn-server.ts';
import { logFile } from '../../protocol/connection/claim.ts';
import type { Origin } from '../project-panes.ts';

/** The pause before each new attempt doubles, between these. */
const PAUSE_MS = { first: 50, longest: 30_000 };
/** A server that has lived this long did not die of its start. */
const SOUND_MS = 2000;

/** For a child that gets `first` as its first descriptors, and `at` each of `numbers`. */
export function stdioWith<Given>(
  first: Given[],
  numbers: number[],
  at: (fd: number) => number,
): (Given | number | 'ignore')[] {
  const length = Math.max(first.length - 1, ...numbers) + 1;
  const wanted = new Set(numbers);
  return Array.from({ length }, (_, fd) => first[fd] ?? (wanted.has(fd) ? at(fd) : 'ignore'));
}

/** Starts a project's server again when that has died. With no client attached, nothing else would. */
export class Keeper {
  private pauseMs = PAUSE_MS.first;
  private reclaimedAt = 0;
  private timer?: NodeJS.Timeout;
  private isWanted = false;

  constructor(
    private readonly origin: () => Origin,
    /** The ptys and pipes that we hold. A child would inherit them, and keep them open after our death. */
    private readonly descriptors: () => number[],
  ) {}

  onReclaimed(): void {
    this.stop();
    this.reclaimedAt = performance.now();
  }

  start(): void {
    if (performance.now() - this.reclaimedAt > SOUND_MS) this.pauseMs = PAUSE_MS.first;
    this.isWanted = true;
    this.tryLater();
  }

  stop(): void {
    this.isWanted = false;
    clearTimeout(this.timer);
  }

  private tryLater(): void {
    clearTimeout(this.timer);
    if (!this.isWanted) return;
    this.timer = setTimeout(() => unlessFailing(() => this.spawn()) ?? this.tryLater(), this.pauseMs);
    this.pauseMs = Math.min(2 * this.pauseMs, PAUSE_MS.longest);
  }

  /** Undefined while the repository is away. It may have been moved, so its programs run on. */
  private spawn(): object | undefined {
    const { project, env, umask } = this.origin();
    if (!existsSync(project.stateDir)) return undefined;
    const [log, nothing] = [openSync(logFile(project.stateDir), 'a', 0o600), openSync('/dev/null', 'r')];
    const usual = process.umask(umask);
    try {
      const covered = this.descriptors();
      const stdio = stdioWith<'ignore' | number>(['ignore', 'ignore', log], covered, () => nothing);
      const again = (): void => this.tryLater();
      return spawnServer([SERVER_SCRIPT, JSON.stringify(project), ...covered.map(String)], { env, stdio })
        .on('error', again)
        .on('exit', again);
    } finally {
      process.umask(usual);
      closeSync(log);
      closeSync(nothing);
    }
  }
}
