import type { ActionName } from '../../config/keys.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Action } from '../app/actions/action.ts';
import { focusedSession } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { labelOf } from '../input/keymap.ts';
import { lookOf } from '../widgets/state-look.ts';
import { Picker } from './picker.tsx';

export function findSession(ui: Ui): void {
  const { sessions, numbers } = ui.state;
  const choices = sessions.map((session) => ({
    value: session.id,
    label: `${`${numbers[session.id]?.number ?? ''}`.padStart(2)} ${fullName(session)}`,
    detail: [lookOf(session).word, session.need?.summary || session.task].filter(Boolean).join(' · '),
    words: session.task ?? '',
  }));
  const goTo = (id: string): void => {
    ui.focus(id);
    if (ui.state.focus !== id) ui.say('That session is gone.');
  };
  ui.open('list', <Picker title="Go to which session?" choices={choices} onPick={goTo} />);
}

export function openPalette(ui: Ui, actions: Record<ActionName, Action>): void {
  const session = focusedSession(ui.state);
  const { keys, direct } = ui.state.keymap;
  const choices = (Object.keys(actions) as ActionName[])
    .filter((name) => name !== 'palette')
    .map((name) => ({
      value: name,
      label: actions[name].description,
      detail: [labelOf(keys[name]), direct[name]?.[0] && `(${labelOf(direct[name])})`].filter(Boolean).join(' '),
      words: name,
    }));
  const run = (name: string): unknown => {
    // The focus moves on when a session goes.
    if (session && ui.state.focus !== session.id) return ui.say(`${session.name} is gone.`);
    if (session?.queued && !focusedSession(ui.state)?.queued) return ui.say(`${session.name} has started meanwhile.`);
    return actions[name as ActionName].run(ui, '');
  };
  const title = session ? `Commands for ${fullName(session)}` : 'Commands';
  ui.open('list', <Picker title={title} choices={choices} onPick={run} />);
}
