import type { Queue } from '../../base/queue.ts';
import { fetchStart } from '../../git/fetch.ts';
import { projectTarget } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import type { Caller } from '../rpc/caller.ts';
import type { PassphrasePrompts } from '../rpc/passphrase-prompts.ts';

/** For `--fetch`. Call it without the lock. A fetch that fails is only a warning. */
export async function fetchFirst(
  fetches: Queue,
  caller: Caller & { passphrases?: PassphrasePrompts },
  { fetch, from }: Pick<Params<'new'>, 'fetch' | 'from'>,
): Promise<void> {
  if (!fetch) return;
  const unfetched = await fetches.run(async () => {
    const { git, signal = caller.signal } = caller.repository;
    const target = await projectTarget(git, (await caller.settings()).target);
    return fetchStart(git, { target, from, signal, isAsking: () => caller.passphrases?.isAsking ?? false });
  });
  if (unfetched) caller.notify({ level: 'warning', text: `Starting without a fetch: ${unfetched}` });
}
