import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ErrorReport } from '../../../base/errors.ts';
import { statIfPresent } from '../../../base/files.ts';
import { writeInFolder } from '../../../base/state-file.ts';
import type { OperationEvent } from '../../../protocol/hosts/methods.ts';

const VERSION = 1;
/** Only answers that no client has fetched pile up. The oldest go first. */
const MAX_RECEIPTS = 100;

export type Answer = { result: unknown } | { error: ErrorReport };

interface Receipt {
  /** Absent if the server ended before the call did. */
  outcome?: Answer;
  events: OperationEvent[];
}

/** What became of calls, for a client that comes back after the server has left. A file for each token. */
export class Receipts {
  private readonly folder: string;

  constructor(stateDir: string) {
    this.folder = join(stateDir, 'receipts');
  }

  has(once: string): boolean {
    return existsSync(this.pathOf(once));
  }

  /** It does not wait, so that the call keeps its place among those of its connection. */
  begin(once: string): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(this.pathOf(once), JSON.stringify({ version: VERSION, events: [] }), { mode: 0o600 });
  }

  async finish(once: string, receipt: Receipt): Promise<void> {
    await writeInFolder(this.pathOf(once), JSON.stringify({ version: VERSION, ...receipt }));
    await this.prune();
  }

  /** One that cannot be read still shows that the call arrived. */
  async read(once: string): Promise<Receipt> {
    const stored = await readFile(this.pathOf(once), 'utf8')
      .then(JSON.parse)
      .catch(() => undefined);
    return stored?.version === VERSION ? stored : { events: [] };
  }

  remove(once: string): Promise<void> {
    return rm(this.pathOf(once), { force: true });
  }

  private pathOf(once: string): string {
    return join(this.folder, `${once}.json`);
  }

  private async prune(): Promise<void> {
    const paths = (await readdir(this.folder)).map((name) => join(this.folder, name));
    if (paths.length <= MAX_RECEIPTS) return;
    const dated = await Promise.all(
      paths.map(async (path) => ({ path, at: (await statIfPresent(path))?.mtimeMs ?? 0 })),
    );
    const oldest = dated.sort((one, other) => other.at - one.at).slice(MAX_RECEIPTS);
    await Promise.all(oldest.map(({ path }) => rm(path, { force: true })));
  }
}
