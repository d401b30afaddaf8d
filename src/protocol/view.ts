// What a client that shows panes asks of the terminal server. Only its own build may, so nothing here is checked.

import type { TerminalDevice } from '../os/terminal-device.ts';
import type { Input } from './keys.ts';
import type { Size, Spec } from './methods/declare.ts';
import type { Appearance, HistoryOutline, HistoryPage, MouseEvent } from './methods/panes.ts';
import type { Frame, PointerMode, Scene } from './screen.ts';

/** Lets keys and pastes go straight to a pane, but for the keys of these names. */
export interface Route {
  pane: string;
  reserved: string[];
}

/** Input that went by a route. A paste is without its text. */
export interface DirectInput {
  pane: string;
  input: Input;
  agoMs: number;
}

/** A `session` is always an id. */
export interface ViewMethods {
  /** The panes that this client shows, and the one that has its keyboard. Starts `frames` events, and sizes their ptys. */
  view: Spec<{ panes: (Size & { id: string })[]; focus?: string | null }>;
  input: Spec<{ session: string; data: string; paste?: boolean }>;
  /** In the pane's own coordinates. */
  mouse: Spec<{ session: string; event: MouseEvent }>;
  /** Sizes a pane that no client shows. */
  presize: Spec<Size & { session: string }>;
  /** This client is the one in use, and its terminal looks like this. */
  terminal: Spec<{ appearance: Appearance }>;
  /**
   * Takes a snapshot of a pane's history and screen, in place of any that this client has of it. `lastPages` hold the
   * screen and what is just above it.
   */
  openHistory: Spec<{ session: string }, HistoryOutline & { lastPages: HistoryPage[] }>;
  readHistory: Spec<{ session: string; page: number }, HistoryPage>;
  closeHistory: Spec<{ session: string }>;

  /**
   * From now on the server draws on this client's terminal and reads it, in place of sending `frames`. If it cannot
   * open `device`, it says `piped`. `undecoded` is from the server before it.
   */
  takeTerminal: Spec<{ device?: TerminalDevice; trueColour: boolean; undecoded: string }>;
  /** One must follow `takeTerminal`, and each change of `view`. Nothing is drawn meanwhile. */
  scene: Spec<{ scene: Scene }>;
  /** Of the scene's panes that are on hosts. */
  hostFrames: Spec<{ frames: Frame[] }>;
  /** Answers `keys` up to that number, and says where the next key may go without the client's word. */
  route: Spec<{ handled: number; route?: Route }>;
  /** A sequence that draws nothing. */
  writeTerminal: Spec<{ text: string }>;
  /** What a piped terminal has sent, with one character for each byte. */
  pipeInput: Spec<{ bytes: string }>;
  /** Answers when the terminal has nothing more to say to us, and the server has let go of it. */
  releaseTerminal: Spec<Record<string, never>>;
}

export type ViewMethod = keyof ViewMethods;

const VIEW_METHODS: Record<ViewMethod, true> = {
  view: true,
  input: true,
  mouse: true,
  presize: true,
  terminal: true,
  openHistory: true,
  readHistory: true,
  closeHistory: true,
  takeTerminal: true,
  scene: true,
  hostFrames: true,
  route: true,
  writeTerminal: true,
  pipeInput: true,
  releaseTerminal: true,
};

export function isViewMethod(method: string): method is ViewMethod {
  return Object.hasOwn(VIEW_METHODS, method);
}

export interface ViewEvents {
  frames: Frame[];
  /** Another client has been used since this one. It should call `terminal` when it is next used. */
  overtaken: null;
  /** A pane's program has copied this. Only the client in use is told. */
  copy: { text: string };
  bell: { session: string };

  // The rest follow `takeTerminal`.
  /**
   * `direct` has gone to panes already, and came before `inputs`, which are for the client to handle. With `goesOn`,
   * more may go there unreported until the next of these events.
   */
  keys: { number: number; direct: DirectInput[]; goesOn: boolean; inputs: Input[] };
  pointer: { id: string; mode: PointerMode };
  appearance: Appearance;
  /** The client must pass on what the terminal sends, and write each `pipeOutput` to it. */
  piped: null;
  pipeOutput: { text: string };
  /** The terminal has gone. */
  hungUp: null;
  /** At a hand-over, the start of a paste or a sequence whose end is still to be read. One character for each byte. */
  undecoded: { bytes: string };
}
