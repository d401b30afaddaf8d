import { createHash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import type { Log } from '../process/log.ts';

/** A check also depends on what no tree holds, such as the date and the tools, so a pass does not last. */
const PASS_LASTS_MS = 60 * 60 * 1000;

/** When each trial passed, by its hash. A command may hold a secret. */
const schema = z.looseObject({ passedAtMs: z.record(z.string(), z.number()).default({}) });

export interface Trial {
  tree: string;
  command: string;
  setupCommand?: string;
}

function keyOf({ tree, command, setupCommand }: Trial): string {
  return createHash('sha256')
    .update(JSON.stringify([tree, command, setupCommand]))
    .digest('hex');
}

/** One from the future was noted by a clock that has since been put back. */
export function isFresh(atMs: number): boolean {
  const ageMs = Date.now() - atMs;
  return ageMs >= 0 && ageMs < PASS_LASTS_MS;
}

/** The checks that have passed within the hour. If the file cannot be used, checks just run again. */
export class PassedChecks {
  private file?: Promise<StateFile<z.infer<typeof schema>> | undefined>;

  constructor(
    private readonly project: Pick<Project, 'stateDir'>,
    private readonly log: Pick<Log, 'error'>,
  ) {}

  async has(trial: Trial): Promise<boolean> {
    return isFresh((await this.open())?.data.passedAtMs[keyOf(trial)] ?? 0);
  }

  async add(trial: Trial): Promise<void> {
    const file = await this.open();
    if (!file) return;
    const fresh = Object.entries(file.data.passedAtMs).filter(([, atMs]) => isFresh(atMs));
    file.data.passedAtMs = { ...Object.fromEntries(fresh), [keyOf(trial)]: Date.now() };
    await file.save().catch(this.report);
  }

  private open(): NonNullable<PassedChecks['file']> {
    const path = join(this.project.stateDir, 'passed-checks.json');
    this.file ??= StateFile.open(path, { version: 1, schema }).catch(this.report);
    return this.file;
  }

  private readonly report = (error: unknown): undefined => void this.log.error('remembering passed checks', error);
}
