import { basename } from 'node:path';
import { reportOf } from '../../base/errors.ts';
import { describeRelease } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { currentProject } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { sizeOfNextPane } from '../layout/screen.ts';
import { confirm } from './confirm.tsx';
import { type Choice, Picker } from './picker.tsx';
import { askForTrust } from './trust.tsx';

async function adopt(ui: Ui, path: string, project?: string): Promise<void> {
  try {
    const adopting = ui.client.call('adopt', { path, size: sizeOfNextPane(ui.state) }, { project });
    await ui.openPane(`Adopting ${basename(path)}…`, adopting);
  } catch (error) {
    const refusal = reportOf(error);
    if (refusal.code !== 'untrusted') throw error;
    askForTrust(ui, refusal, () => adopt(ui, path, project));
  }
}

export async function chooseToAdopt(ui: Ui): Promise<void> {
  const project = currentProject(ui.state);
  const { worktrees } = await ui.client.call('adoptable', {}, { project });
  if (worktrees.length === 0) return ui.say('There is no worktree to adopt. "git worktree add" makes one.');
  const choices = worktrees.map(
    ({ path, branch }): Choice => ({
      label: basename(path),
      detail: `${branch ?? 'detached'} · ${path}`,
      words: branch ?? '',
      value: path,
    }),
  );
  const onPick = (path: string): Promise<void> => adopt(ui, path, project);
  ui.open('list', <Picker title="Adopt which worktree as a session?" choices={choices} onPick={onPick} />);
}

export function release(ui: Ui, session: SessionInfo): void {
  const name = fullName(session);
  const onYes = async (): Promise<void> =>
    ui.say(describeRelease(await ui.during(`Releasing ${name}…`, ui.client.call('release', { session: session.id }))));
  const text = 'Its folder and its branch stay as they are. Its programs end, and its checkpoints are deleted.';
  if (session.adopted) confirm(ui, { title: `Release ${name}?`, text, verb: 'release', onYes }, session.id);
  else ui.say(`${name} was not adopted, so there is no folder to give back.`);
}
