import { createContext, useContext, useLayoutEffect } from 'react';
import type { Size } from '../../protocol/api.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import type { Bindings, Hint } from './keys.tsx';

/** What a page or a dialog does with the keyboard. */
export interface KeyHandlers {
  keys: Bindings;
  /** In place of the hints of `keys`. */
  hints?: Hint[];
  /** Takes pastes, and the keys that have no binding. */
  onOther?(input: Input): void;
  /** For a page whose keys ask questions: opens it again after a no. */
  onReopen?(): void;
}

/** There is no render between the characters of a run, so it must go on from its own last result. */
export type Typist = (input: Input) => void;

/** What a page or a dialog knows of the modal that it is shown in. */
export interface ModalHandle {
  /** All but the status bar. */
  screen: Size;
  /** The dialog came out too tall, and should do without its blank rows and its list. */
  isTight: boolean;
  isOpen(): boolean;
  /** Does nothing if something else has taken its place. */
  close(): void;
  listen(handlers: KeyHandlers): void;
  /** In place of `onOther`, until the function that it returns is called. */
  typeInto(field: Typist): () => void;
}

export const ModalContext = createContext<ModalHandle | undefined>(undefined);

export function useModal(): ModalHandle {
  const modal = useContext(ModalContext);
  if (!modal) throw new Error('A page or a dialog must be shown with Ui.open.');
  return modal;
}

/** For the frames. A modal has one frame at a time, and so one set of keys. */
export function useKeys(handlers: KeyHandlers): void {
  const { listen } = useModal();
  useLayoutEffect(() => listen(handlers));
}

/** For the text field that has the keyboard. */
export function useTyping(typist: Typist | undefined): void {
  const { typeInto } = useModal();
  useLayoutEffect(() => typist && typeInto(typist));
}
