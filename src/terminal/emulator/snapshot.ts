import type { Size } from '../../protocol/api.ts';
import type { Appearance } from '../../protocol/methods/panes.ts';
import type { SavedLink } from './hyperlinks.ts';
import type { SavedInputModes } from './input-modes.ts';
import type { HeldHistory } from './xterm/held-history.ts';
import type { SavedLine } from './xterm/scrollback.ts';
import type { Screens, Settings } from './xterm/state.ts';

export const SNAPSHOT_VERSION = 1;

/** A pane without its history. */
export interface Picture extends Screens {
  size: Size;
  scrollback: number;
}

/** What can be read in a pane, as plain data. */
export interface Contents {
  picture: Picture;
  history: SavedLine[];
  links: SavedLink[];
}

/** The same, quick to take however long the history is. Nothing that the emulator does later changes it. */
export interface HeldContents extends Omit<Contents, 'history'> {
  history: HeldHistory;
  /** While this is the same, the history has only gained lines at its end and lost them at its start. */
  era: symbol;
}

/** All of an emulator, as plain data. Later builds read it, so a change in its meaning needs a new version. */
export interface EmulatorSnapshot extends Contents {
  version: number;
  settings: Settings;
  inputModes: SavedInputModes;
  title: string;
  appearance: Appearance;
  isMidUpdate: boolean;
  /** The start of an escape sequence whose rest is yet to come. */
  unfinished: string;
}
