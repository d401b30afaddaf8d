import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import type { Race } from '../../protocol/methods/tasks.ts';
import type { Log } from '../process/log.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** Races are only shown again, so their other fields are taken as they were written. */
const storedRace = z.looseObject({ id: z.string(), contenders: z.array(z.looseObject({ name: z.string() })) });
const schema = z.looseObject({
  races: z.array(z.custom<Race>((value) => storedRace.safeParse(value).success)).default([]),
});

/** The races whose winner may yet be chosen. They are stored, since an idle server leaves. */
export class RaceList extends EventEmitter<{ change: [] }> {
  private races: Race[] = [];
  private file?: StateFile<z.infer<typeof schema>>;

  constructor(
    private readonly project: Project,
    private readonly sessions: Sessions,
    private readonly log: Log,
  ) {
    super();
    // Every UI may listen.
    this.setMaxListeners(0);
  }

  /** The newest first. */
  get open(): Race[] {
    return this.races.filter(({ contenders }) => contenders.some(({ id }) => this.sessions.find(id ?? '')));
  }

  async load(): Promise<void> {
    this.file = await StateFile.open(join(this.project.stateDir, 'races.json'), { version: 1, schema });
    this.races = this.file.data.races;
    for (const contender of this.races.flatMap(({ contenders }) => contenders)) {
      contender.refused ??= [];
      if (contender.status === 'waiting' || contender.status === 'running') contender.status = 'stopped';
      if (contender.check?.state === 'running') contender.check = null;
    }
  }

  /** A race is remembered for as long as an undo could bring one of its sessions back. */
  add(race: Race): void {
    const { sessions } = this;
    const matters = ({ contenders }: Race): boolean =>
      contenders.some(
        ({ id, status, kept }) =>
          status === 'waiting' || sessions.find(id ?? '') || (kept && sessions.findClosed(id ?? '')),
      );
    this.races = [race, ...this.races.filter((other) => other.id !== race.id && matters(other))];
  }

  async rename(session: string, name: string): Promise<void> {
    const contender = this.open.flatMap(({ contenders }) => contenders).find(({ id }) => id === session);
    if (!contender) return;
    contender.name = name;
    await this.save();
  }

  /** A comparison that cannot be saved fails no race. */
  async save(): Promise<void> {
    this.emit('change');
    if (!this.file) return;
    this.file.data.races = this.races;
    await this.file.save().catch((error: unknown) => this.log.error('saving the races', error));
  }
}
