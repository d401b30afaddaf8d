import { join } from 'node:path';
import { pick } from 'es-toolkit';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import { describeFailure } from '../../protocol/describe/checks.ts';
import type { CheckRun } from '../../protocol/methods/checks.ts';
import type { Log } from '../process/log.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Evidence } from './evidence.ts';

/** Runs are only shown again, so their other fields are taken as they were written. */
const storedRun = z.looseObject({
  id: z.string(),
  sessions: z.array(z.looseObject({ session: z.string(), name: z.string() })),
  failures: z.array(z.looseObject({ id: z.string(), causes: z.array(z.looseObject({})) })),
});

const schema = z.looseObject({
  runs: z.array(z.custom<CheckRun>((value) => storedRun.safeParse(value).success)).default([]),
  evidence: z.record(z.string(), z.looseObject({ output: z.string(), diff: z.string() })).default({}),
});

/** The last run, and the last for each open session. They are stored, since an idle server leaves. */
export class StoredRuns {
  /** The newest first. */
  runs: CheckRun[] = [];
  /** By the id of the failure. */
  evidence: Record<string, Evidence> = {};
  private file?: StateFile<z.infer<typeof schema>>;

  constructor(
    private readonly project: Project,
    private readonly sessions: Sessions,
    private readonly log: Log,
  ) {}

  async load(): Promise<void> {
    this.file = await StateFile.open(join(this.project.stateDir, 'checks.json'), { version: 1, schema });
    ({ runs: this.runs, evidence: this.evidence } = this.file.data);
  }

  lastWith(sessionId: string): CheckRun | undefined {
    return this.runs.find(({ sessions }) => sessions.some(({ session }) => session === sessionId));
  }

  add(run: CheckRun, evidence: Record<string, Evidence>): Promise<void> {
    this.runs.unshift(run);
    const latest = this.sessions.all.map(({ record }) => this.lastWith(record.id));
    this.runs = this.runs.filter((each) => each === run || latest.includes(each));
    const failures = this.runs.flatMap((each) => each.failures.map(({ id }) => id));
    this.evidence = pick({ ...this.evidence, ...evidence }, failures);
    return this.save();
  }

  async rename(session: string, name: string): Promise<void> {
    if (!this.lastWith(session)) return;
    for (const { sessions, failures } of this.runs) {
      const named = [...sessions, ...failures.flatMap(({ causes, blamed }) => [...causes, blamed])];
      for (const each of named) if (each?.session === session) each.name = name;
      for (const failure of failures) {
        failure.names = failure.causes.map((cause) => cause.name);
        failure.message = describeFailure(failure);
      }
    }
    await this.save();
  }

  /** A result that cannot be saved fails no check. */
  async save(): Promise<void> {
    if (!this.file) return;
    Object.assign(this.file.data, { runs: this.runs, evidence: this.evidence });
    await this.file.save().catch((error: unknown) => this.log.error('saving the checks', error));
  }
}
