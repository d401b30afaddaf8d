import { join } from 'node:path';
import * as z from 'zod';
import type { ErrorReport } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { StateFile } from '../../base/state-file.ts';
import { isFixable } from '../../protocol/describe/results.ts';
import type { MergeOptions, MergeResult, QueueItem } from '../../protocol/methods/landing.ts';
import { isInTarget, landedFiles } from '../../worktree/merge/past-merges.ts';
import type { Repository } from '../../worktree/repository.ts';
import { undoEntries } from '../../worktree/undo/undo-entries.ts';
import type { Log } from '../process/log.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** Items are only shown again, so their other fields are taken as they were written. */
const storedItem = z.looseObject({ id: z.string(), name: z.string(), state: z.string(), options: z.looseObject({}) });

const schema = z.looseObject({
  items: z.array(z.custom<QueueItem>((value) => storedItem.safeParse(value).success)).default([]),
  outputs: z.record(z.string(), z.array(z.string())).default({}),
});

export function cancellation(name: string, why = 'was cancelled'): ErrorReport {
  return { code: 'cancelled', message: `The merge of ${name} ${why}.`, hint: `To try again: spinney merge ${name}` };
}

/** The queue's current or last run. It is stored, since an idle server leaves and whoever comes back wants the summary. */
export class StoredQueue {
  items: QueueItem[] = [];
  /** What each item that failed printed, by its id. */
  outputs: Record<string, string[]> = {};
  private file?: StateFile<z.infer<typeof schema>>;

  constructor(
    private readonly repository: Repository,
    private readonly sessions: Sessions,
    private readonly log: Log,
  ) {}

  async load(): Promise<void> {
    this.file = await StateFile.open(join(this.repository.project.stateDir, 'queue.json'), { version: 1, schema });
    ({ items: this.items, outputs: this.outputs } = this.file.data);
    for (const item of this.items.filter(({ state }) => state === 'waiting' || state === 'running')) {
      const result = await this.resultOf(item).catch(() => undefined);
      const error = cancellation(item.name, 'was cut off when the server ended');
      Object.assign(item, { step: null }, result ? { state: 'merged', result } : { state: 'cancelled', error });
    }
  }

  /** For an item that was cut off after its target had moved. */
  private async resultOf({ id, name }: QueueItem): Promise<MergeResult | undefined> {
    const { git, store } = this.repository;
    const landing = store.landings.find(({ queueItem }) => queueItem === id);
    if (!landing || !(await isInTarget(git, landing))) return undefined;
    const { target, after, worktree } = landing;
    const kept = store.find(worktree.id) ? 'the server ended first' : null;
    const undo = undoEntries(store.journal).find((entry) => entry.landing === landing)?.id ?? null;
    return { name, target, commit: after, files: await landedFiles(git, landing), kept, leftOut: [], undo };
  }

  /** A summary that cannot be saved fails no merge. */
  async save(): Promise<void> {
    if (!this.file) return;
    Object.assign(this.file.data, { items: this.items, outputs: this.outputs });
    await this.file.save().catch((error: unknown) => this.log.error('saving the queue', error));
  }

  /** A new run starts a new list, but keeps what an agent could still put right. */
  add(namesOrIds: string[], options: MergeOptions, isNewRun: boolean): QueueItem[] {
    const { sessions } = this;
    const added = namesOrIds.map((nameOrId): QueueItem => {
      const { id: session = null, name = nameOrId } = sessions.find(nameOrId)?.record ?? {};
      const blank = { step: null, result: null, error: null, asked: false, earlier: false };
      return { id: newId(), session, name, state: 'waiting', options, ...blank };
    });
    const isRetried = ({ session, error }: QueueItem): boolean =>
      error !== null && added.some((item) => item.session === session);
    let kept = this.items.filter((item) => !isRetried(item));
    if (isNewRun) {
      kept = kept.filter((item) => isFixable(item) && sessions.find(item.session ?? ''));
      for (const item of kept) item.earlier = true;
    }
    this.items = [...kept, ...added];
    const isKept = ([id]: [string, unknown]): boolean => kept.some((item) => item.id === id);
    this.outputs = Object.fromEntries(Object.entries(this.outputs).filter(isKept));
    return added;
  }
}
