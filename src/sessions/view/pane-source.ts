import type { Size } from '../../protocol/api.ts';
import type { Appearance, MouseEvent } from '../../protocol/methods/panes.ts';
import type { Emulator } from '../../terminal/emulator/emulator.ts';

type PlainEvent = 'output' | 'drawn' | 'bell' | 'close';

/** What showing a pane takes. */
export interface ViewedPane {
  readonly id: string;
  /** Replaced at each start of a program. */
  readonly emulator: Emulator;
  typeAsUser(data: string, isPaste?: boolean): void;
  point(event: MouseEvent): void;
  resize(size: Size): void;
  setFocus(hasFocus: boolean): void;
  setAppearance(appearance: Appearance): void;
  on(event: PlainEvent, listener: () => void): unknown;
  on(event: 'copy', listener: (text: string) => void): unknown;
  off(event: PlainEvent, listener: () => void): unknown;
}

/** The panes of one project. */
export interface PaneSource {
  readonly stateDir: string;
  readonly all: ViewedPane[];
  find(id: string): ViewedPane | undefined;
  /** Makes the pane if need be, from its saved screen. */
  open(id: string): ViewedPane;
  on(event: 'open', listener: (pane: ViewedPane) => void): unknown;
}
