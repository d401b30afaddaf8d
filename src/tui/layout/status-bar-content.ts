import type { ActionName } from '../../config/keys.ts';
import { waitingSummary } from '../app/actions/waiting.ts';
import { modalOnTop, type UiState } from '../app/state.ts';
import { queueSummary } from '../pages/queue-status.ts';
import type { Hint } from '../widgets/key-hints.tsx';
import type { Layout } from './screen.ts';
import type { StatusBarProps } from './status-bar.tsx';

/** A narrow status bar shows the earlier ones, and the last. */
const HINTED: [ActionName, string][] = [
  ['new', 'new'],
  ['review', 'review'],
  ['merge', 'merge'],
  ['discard', 'discard'],
  ['waiting', 'waiting'],
  ['zoom', 'zoom'],
  ['detach', 'detach'],
  ['palette', 'commands'],
  ['fork', 'fork'],
  ['stop', 'stop'],
  ['send', 'send'],
  ['layout', 'layout'],
  ['copyMode', 'copy'],
  ['help', 'help'],
];

const FILTER_HINTS: Hint[] = [
  ['↑ ↓', 'move'],
  ['Enter', 'keep'],
  ['Esc', 'clear'],
];

/** Those of the actions that have a key. */
export function hintsFor({ keymap }: UiState, actions: [ActionName, string][]): Hint[] {
  return actions.flatMap(([name, word]) => keymap.keys[name]?.slice(0, 1).map((key): Hint => [key, word]) ?? []);
}

/** Who has the keyboard, and what its keys do. */
function modeOf(state: UiState): Pick<StatusBarProps, 'lead' | 'armed' | 'hints'> {
  const { prefixKeys, afterPrefix, inSidebar, isFiltering, message, dialog } = state;
  const usual = { lead: `${prefixKeys[0]} then`, armed: afterPrefix, hints: hintsFor(state, HINTED) };
  const overlay = state.overlays[state.focus ?? ''];
  if (state.passphrase) return { lead: 'Keys go only to this prompt', armed: false, hints: [] };
  if (afterPrefix || dialog) return usual;
  if (isFiltering) return { lead: 'Filter', armed: !message, hints: FILTER_HINTS };
  if (inSidebar) return { ...usual, lead: 'Esc leaves', armed: !message };
  return overlay ? { lead: overlay.title, armed: !message, hints: overlay.hints } : usual;
}

function placeOf(state: UiState, { page, pages }: Layout): string[] {
  const { sessions, hidden, focus, zoomed } = state;
  if (modalOnTop(state)?.kind === 'page') return [];
  if (hidden.includes(focus ?? '')) return ['hidden'];
  const { length } = sessions.filter(({ id }) => hidden.includes(id));
  return [length > 0 ? `${length} hidden` : '', zoomed ? 'zoomed' : '', pages > 1 ? `page ${page + 1}/${pages}` : ''];
}

export function statusOf(state: UiState, layout: Layout): StatusBarProps {
  const marks = state.marked.length > 0 ? `${state.marked.length} marked` : '';
  const place = [waitingSummary(state), marks, queueSummary(state), ...placeOf(state, layout)]
    .filter(Boolean)
    .join(' · ');
  return { ...modeOf(state), message: state.message, place, columns: layout.statusBar.columns };
}
