import { minBy } from 'es-toolkit';

/** The share of one core that scans may take: of the trees that are astir, and of the others. */
const SHARE = { astir: 0.07, quiet: 0.03, allQuiet: 0.01 };
/** A tree stays astir for this long, since a program may write well after it has printed. */
const ASTIR_MS = 10_000;
/** After this long with nothing astir, no one seems to be there. */
const ALL_QUIET_MS = 300_000;
const MIN_PAUSE_MS = 1000;

/** A tree that has folders with no watch. Times are those of `performance.now()`. */
export interface Scannable {
  /** What a scan is expected to take. It is 0 when there is nothing to scan. */
  readonly costMs: number;
  readonly stirredAt: number;
  readonly scannedAt: number;
  /** It must not fail. */
  scan(): Promise<void>;
}

/** When each tree's next scan is due. Those of one kind get equal parts of their share. */
export function dueTimes<Tree extends Omit<Scannable, 'scan'>>(trees: Tree[], now: number): Map<Tree, number> {
  const partial = trees.filter(({ costMs }) => costMs > 0);
  const astir = partial.filter(({ stirredAt, scannedAt }) => stirredAt + ASTIR_MS > scannedAt);
  const share = trees.some(({ stirredAt }) => stirredAt + ALL_QUIET_MS > now) ? SHARE.quiet : SHARE.allQuiet;
  const dueAt = (tree: Tree): number => {
    const pausePerMs = astir.includes(tree) ? astir.length / SHARE.astir : partial.length / share;
    return tree.scannedAt + Math.max(MIN_PAUSE_MS, tree.costMs * pausePerMs);
  };
  return new Map(partial.map((tree) => [tree, dueAt(tree)]));
}

/** Scans trees one at a time, each when it is due. While all are wholly watched, it does nothing. */
export class Scanner {
  static readonly ofProcess = new Scanner();
  readonly trees = new Set<Scannable>();
  private timer?: NodeJS.Timeout;
  private isScanning = false;

  /** Call this when a tree's cost or times have changed. */
  plan(): void {
    clearTimeout(this.timer);
    if (this.isScanning) return;
    const now = performance.now();
    const next = minBy([...dueTimes([...this.trees], now)], ([, dueAt]) => dueAt);
    if (next) this.timer = setTimeout(() => void this.scan(next[0]), Math.max(0, next[1] - now)).unref();
  }

  private async scan(tree: Scannable): Promise<void> {
    this.isScanning = true;
    await tree.scan();
    this.isScanning = false;
    this.plan();
  }
}
