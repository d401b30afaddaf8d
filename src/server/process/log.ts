import { appendFileSync, copyFileSync, statSync, truncateSync } from 'node:fs';

/** At this size the log becomes `server.log.1`, so the two never hold much more than twice this. */
const MAX_LOG_BYTES = 512 * 1024;
const MAX_ENTRY_CHARS = 8000;

export class Log {
  constructor(private readonly path: string) {}

  info(text: string): void {
    try {
      if ((statSync(this.path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) {
        // Not a rename: our stderr is this same file, and would follow it.
        copyFileSync(this.path, `${this.path}.1`);
        truncateSync(this.path);
      }
      appendFileSync(this.path, `${new Date().toISOString()} ${text.slice(0, MAX_ENTRY_CHARS)}\n`, { mode: 0o600 });
    } catch {
      // A full disk must not turn a log line into a failure.
    }
  }

  error(context: string, error: unknown): void {
    this.info(`${context}: ${error instanceof Error ? error.stack : String(error)}`);
  }
}
