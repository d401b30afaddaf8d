import { compact } from 'es-toolkit';
import { Box, type DOMElement } from 'ink';
import { cloneElement, createRef, type ReactElement } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import type { Size } from '../../protocol/api.ts';
import type { Drawing } from '../../terminal/cells/compositor.ts';
import { centred, MIN_TERMINAL } from '../../terminal/cells/geometry.ts';
import { Grid } from '../../terminal/cells/grid.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { isText } from '../../terminal/input/key-names.ts';
import type { CreateInkRoot, InkRoot } from '../ink/ink-root.ts';
import { drawCells, type Pointer, pointAtCells } from '../widgets/cells.tsx';
import { type KeyHandlers, ModalContext, type Typist } from '../widgets/frames.tsx';
import { type Binding, PAGE_KEYS, stepOf } from '../widgets/keys.tsx';

/** A dialog's key hints and bottom border, which are never cut. */
const FOOT_ROWS = 2;
const SLIVER_COLUMNS = 6;

/**
 * A page fills the screen, and the others are dialogs. The keyboard guards a question (`confirm`) against stray typing,
 * and lets typing pass an `error`. The wheel moves a page or a `list`. A `progress` dialog goes when its pane has opened.
 */
export type ModalKind = 'page' | 'form' | 'list' | 'confirm' | 'progress' | 'error';

export interface ModalOptions {
  /** The session that it asks about. If that goes, a notice takes the modal's place. */
  session?: string;
  /** What an `error` shows. */
  error?: ErrorReport;
  /** Called however it closes. */
  onClose?(): void;
}

/** What a modal needs of the UI. */
export interface ModalHost {
  createRoot: CreateInkRoot;
  state: { size: Size; dialog: Modal | null; passphrase: Modal | null };
  close(modal: Modal): void;
  attempt(action: () => unknown): void;
  redraw(): void;
  /** Grows with each call of `redraw`, whoever made it. */
  revision: number;
}

/**
 * A page or a dialog, from when it opens until it closes. After any change, its component is rendered again before the
 * next key or drawing. So it can read the UI's state as it goes, and a key that was typed ahead meets the state that
 * the one before it left.
 */
export class Modal {
  private root?: InkRoot;
  private readonly top = createRef<DOMElement>();
  private handlers: KeyHandlers = { keys: [] };
  private typist?: Typist;
  /** The revision after the last key, if that was a character for a text field. */
  private typedAt?: number;
  private held?: Input[];
  private isTight = false;
  private isRendering = false;
  private renderedAt?: number;
  /** The same functions at every render, so that an effect can depend on them. */
  private readonly controls = {
    isOpen: (): boolean => [this.host.state.dialog, this.host.state.passphrase].includes(this),
    close: (): void => this.host.close(this),
    listen: (handlers: KeyHandlers): void => {
      this.handlers = handlers;
    },
    typeInto: (typist: Typist) => {
      this.typist = typist;
      return (): void => {
        this.typist = undefined;
      };
    },
  };

  constructor(
    private readonly host: ModalHost,
    readonly kind: ModalKind,
    readonly view: ReactElement,
    readonly options: ModalOptions = {},
  ) {}

  /** Of the field that has the keyboard. Never a password. */
  get typedText(): string | undefined {
    return this.typist?.text();
  }

  input(input: Input): void {
    const { host, held } = this;
    if (held?.length === 0 && stepOf(PAGE_KEYS.close, input)) host.close(this);
    else if (held) held.push(input);
    else this.dispatch(input);
  }

  /** For a page, which starts at the screen's corner. */
  point(pointer: Pointer): void {
    const { host, top } = this;
    if (this.renderedAt !== host.revision) this.render();
    if (top.current) pointAtCells(top.current, { x: 0, y: 0, ...this.screen }, pointer);
    host.redraw();
  }

  /** Keys that are typed before its content has arrived are meant for that. Only a first key that closes it acts at once. */
  async holdKeysUntil(ready: Promise<void>): Promise<void> {
    const held: Input[] = [];
    this.held = held;
    await ready;
    this.held = undefined;
    for (const input of held) if (this.controls.isOpen()) this.dispatch(input);
  }

  bindingFor(input: Input): Binding | undefined {
    if (this.renderedAt !== this.host.revision) this.render();
    return compact(this.handlers.keys).find((binding) => stepOf(binding, input));
  }

  /** As it was when it closed, for a page that says how. */
  reopen(): void {
    this.handlers.onReopen?.();
  }

  /** A dialog that is too tall loses its blank rows and its list first, and then the end of its text. */
  draw(withColour: boolean): Drawing {
    const screen = { x: 0, y: 0, ...this.screen };
    let grid = this.render(false).draw(withColour);
    if (grid.rows > screen.rows) grid = this.render(true).draw(withColour);
    const rect = centred(screen, grid);
    const cells = drawCells(this.top.current as DOMElement, rect, withColour);
    const layers = [{ rect, grid }, ...cells.layers];
    if (this.kind === 'page') return { ...cells, layers };
    // Blank columns set it off from the text behind, and cover what would only be a sliver of that.
    const around = centred(screen, { ...rect, columns: rect.x <= SLIVER_COLUMNS ? screen.columns : rect.columns + 2 });
    const margin = { rect: around, grid: new Grid(around.columns, around.rows) };
    const foot = {
      rect: { ...rect, y: rect.y + rect.rows - FOOT_ROWS, rows: FOOT_ROWS },
      grid: grid.from(grid.rows - FOOT_ROWS),
    };
    return { ...cells, layers: [margin, ...layers, foot] };
  }

  /** The first time, this mounts the component, which starts its calls. */
  render(isTight = this.isTight): InkRoot {
    const { host } = this;
    this.isTight = isTight;
    this.root ??= host.createRoot(() => this.isRendering || host.redraw());
    const { root } = this;
    const handle = { ...this.controls, screen: this.screen, isTight };
    this.isRendering = true;
    this.renderedAt = host.revision;
    // A copy, since React would pass over an element that it has seen.
    root.render(
      <Box ref={this.top} flexDirection="column">
        <ModalContext value={handle}>{cloneElement(this.view)}</ModalContext>
      </Box>,
    );
    this.isRendering = false;
    return root;
  }

  dispose(): void {
    this.root?.unmount();
    this.root = this.renderedAt = undefined;
    // The others may hold a typed password.
    this.handlers = { keys: [], onReopen: this.handlers.onReopen };
    this.options.onClose?.();
  }

  /** All but the status bar. On a terminal that is too small nothing is drawn, but the component lives on. */
  private get screen(): Size {
    const { columns, rows } = this.host.state.size;
    return { columns: Math.max(columns, MIN_TERMINAL.columns), rows: Math.max(rows, MIN_TERMINAL.rows) - 1 };
  }

  private dispatch(input: Input): void {
    const { host } = this;
    const isCharacter = 'key' in input && isText(input.key);
    // A paste without brackets is a run of characters, and a render for each would be slow. No field binds them.
    const continuesRun = isCharacter && this.typedAt === host.revision;
    const binding = continuesRun ? undefined : this.bindingFor(input);
    const { typist, handlers } = this;
    if (binding) host.attempt(() => binding.run(stepOf(binding, input) ?? 1));
    else (typist?.type ?? handlers.onOther)?.(input);
    host.redraw();
    this.typedAt = isCharacter && typist && !binding ? host.revision : undefined;
  }
}
