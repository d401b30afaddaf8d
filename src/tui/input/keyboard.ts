import type { ActionName } from '../../config/keys.ts';
import { isRelayed } from '../../protocol/host-names.ts';
import type { MouseEvent } from '../../protocol/methods/panes.ts';
import { hasEnded, type SessionInfo } from '../../protocol/sessions.ts';
import type { Route, ViewEvents } from '../../protocol/view.ts';
import { isTooSmall } from '../../terminal/cells/geometry.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { commandIn } from '../../terminal/input/key-names.ts';
import { mouseEventIn } from '../../terminal/input/mouse.ts';
import { ACTIONS, perform } from '../app/actions/table.ts';
import type { Modal } from '../app/modal.tsx';
import { focusedSession, modalOnTop, sessionWith, type UiState } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { actionsWhenQueued } from '../backlog/card.ts';
import { actionsWhenEnded } from '../layout/tile.tsx';
import { filterInput } from '../sidebar/list.ts';
import { actionOf } from './keymap.ts';
import { isClick, Mouse } from './mouse.ts';
import { ConfirmInput, type Origin, Typing } from './typing.ts';

/** How long a key that repeats needs no prefix, as in tmux. */
const REPEAT_MS = 500;

function takesKeys(session: SessionInfo | undefined): session is SessionInfo {
  return session !== undefined && !session.queued && (session.pid !== null || !hasEnded(session.state));
}

/** Whether its key needs no prefix on a pane that takes none. */
function isOffered(action: ActionName, session?: SessionInfo): boolean {
  if (!session) return action === 'new';
  if (!session.queued) return action in actionsWhenEnded(session);
  return action in actionsWhenQueued(session) || ['up', 'down', 'mark'].includes(action);
}

/** Decides where each key goes: to a dialog, to an action, or to the focused pane. */
export class Keyboard {
  private lastRoutedAt = Number.NEGATIVE_INFINITY;
  private lastDirectAt = Number.NEGATIVE_INFINITY;
  private readonly typing = new Typing();
  private readonly confirmInput: ConfirmInput;
  private readonly mouse: Mouse;
  /** Keys for a pane or a dialog that is still being made. */
  private held?: Input[];
  private repeatsUntil = 0;

  constructor(private readonly ui: Ui) {
    this.confirmInput = new ConfirmInput(ui, this.typing);
    this.mouse = new Mouse(ui);
    let before = ui.state;
    ui.on('change', () => {
      this.noteLosses(before);
      before = ui.state;
    });
    ui.on('opening', (opened) => void this.holdUntil(opened));
  }

  /** Set while `route` would do no more with any key, but for those reserved, than pass it to a pane that is not relayed. */
  get directRoute(): Route | undefined {
    const { state } = this.ui;
    const session = focusedSession(state);
    if (!takesKeys(session) || isRelayed(session.id) || !this.typing.mayReach(session.id)) return undefined;
    const isCovered = modalOnTop(state) || state.overlays[session.id] || isTooSmall(state.size);
    const isElsewhere = this.held || state.afterPrefix || state.isFiltering || state.inSidebar;
    if (isCovered || isElsewhere || performance.now() < this.repeatsUntil) return undefined;
    return { pane: session.id, reserved: [...state.prefixKeys, ...Object.values(state.keymap.direct).flat()] };
  }

  /** By `performance.now()`. */
  get lastKeyAt(): number {
    return Math.max(this.lastRoutedAt, this.ui.typedDirectlyAt());
  }

  /** Leaves all as it would be had that input come through `route`. */
  noteDirect({ direct, goesOn }: Pick<ViewEvents['keys'], 'direct' | 'goesOn'>): void {
    for (const { pane, input, agoMs } of direct) {
      const name = commandIn(input);
      this.lastDirectAt = performance.now() - agoMs;
      this.typing.endUnlessCarriedOnBy(name, this.lastDirectAt);
      this.typing.add(input, name, pane, this.lastDirectAt);
      this.confirmInput.leavePage();
    }
    this.ui.typedDirectlyAt = () => (goesOn ? performance.now() : this.lastDirectAt);
  }

  route(input: Input): void {
    const event = 'key' in input ? mouseEventIn(input.key) : undefined;
    const { passphrase } = this.ui.state;
    if (!event) this.lastRoutedAt = performance.now();
    if (passphrase && !event) passphrase.input(input);
    else if (!event) this.press(input, commandIn(input));
    else if (!passphrase) this.point(event);
  }

  /** Copy mode goes with its session, while keys for it may already be on their way. */
  private noteLosses({ focus, overlays, dialog }: UiState): void {
    if (!dialog && focus && overlays[focus] && !sessionWith(this.ui.state, focus)) this.typing.drop();
  }

  private point(event: MouseEvent): void {
    // The user is looking, so what they type next is meant for where they click. A wheel may only be coasting.
    if (isClick(event)) this.typing.end();
    if (isClick(event) && this.ui.state.afterPrefix) this.ui.update({ afterPrefix: false });
    if (!this.held) this.ui.attempt(() => this.mouse.route(event));
  }

  private press(input: Input, name: string): void {
    const { ui } = this;
    this.typing.endUnlessCarriedOnBy(name);
    this.confirmInput.settleBy(input);
    const repeated = this.takeRepeat(input);
    const direct = actionOf(ui.state.keymap.direct, input);
    if (this.held) this.hold(this.held, input, name);
    else if (ui.state.afterPrefix) this.afterPrefix(input, name);
    else if (ui.state.prefixKeys.includes(name)) this.arm();
    else if (isTooSmall(ui.state.size)) return;
    else if (ui.state.dialog) this.inDialog(ui.state.dialog, input, name);
    else if (ui.state.isFiltering) filterInput(ui, input);
    else if (repeated) this.actAndRepeat(repeated, name);
    else if (direct) this.act(direct, name, 'prefix');
    else if (ui.state.inSidebar) this.inSidebar(input, name);
    else this.inTile(input, name);
  }

  /** Any key ends a spell of repeats that it does not carry on. */
  private takeRepeat(input: Input): ActionName | undefined {
    const action = performance.now() < this.repeatsUntil ? actionOf(this.ui.state.keymap.keys, input) : undefined;
    this.repeatsUntil = 0;
    return action && ACTIONS[action].repeats ? action : undefined;
  }

  private async holdUntil(opened: Promise<boolean>): Promise<void> {
    const held: Input[] = [];
    this.held = held;
    const isOpen = await opened;
    if (this.held !== held) return;
    this.held = undefined;
    // Otherwise they would reach some other pane.
    if (isOpen) for (const input of held) this.press(input, commandIn(input));
    else if (held.length > 0) this.typing.drop();
  }

  private hold(held: Input[], input: Input, name: string): void {
    if (name !== 'Esc' && name !== 'Ctrl+c') {
      held.push(input);
      return;
    }
    this.held = undefined;
    if (name === 'Esc') this.ui.stopWaiting();
    else perform(this.ui, 'cancel');
  }

  /** A dialog that is typed into stays until an action comes, or the rest of its text would go to a pane. */
  private arm(): void {
    const kind = this.ui.state.dialog?.kind;
    this.typing.end();
    this.confirmInput.leavePage();
    if (kind === 'confirm' || kind === 'error') this.ui.setDialogAside();
    this.ui.update({ afterPrefix: true });
  }

  private afterPrefix(input: Input, name: string): void {
    const { ui } = this;
    ui.update({ afterPrefix: false });
    const action = actionOf(ui.state.keymap.keys, input);
    if (isTooSmall(ui.state.size) && action !== 'detach') return;
    if ('paste' in input || ui.state.prefixKeys.includes(name)) {
      this.passOn(input, name);
    } else if (action) {
      ui.update({ isFiltering: false, isInInbox: false });
      ui.setDialogAside();
      this.actAndRepeat(action, name);
    } else if (name !== 'Esc') {
      ui.say(`Nothing is bound to that key. ${ui.keyHint('help')} lists them.`);
    }
  }

  private passOn(input: Input, name: string): void {
    const { dialog, isFiltering } = this.ui.state;
    if (dialog) this.inDialog(dialog, input, name);
    else if (isFiltering) filterInput(this.ui, input);
    else this.inTile(input, name);
  }

  private inDialog(dialog: Modal, input: Input, name: string): void {
    if (dialog.kind === 'confirm') {
      this.confirmInput.take(dialog, input, name);
    } else if (dialog.kind === 'error' && (this.typing.isWords || !['Enter', 'Esc'].includes(name))) {
      // An error comes when it comes, and takes no key that was meant for a pane.
      this.ui.setDialogAside();
      this.route(input);
    } else {
      if (dialog.kind === 'page') this.confirmInput.expectFrom(dialog);
      dialog.input(input);
    }
  }

  private inSidebar(input: Input, name: string): void {
    const { ui } = this;
    const action = actionOf(ui.state.keymap.keys, input);
    if (name === 'Enter' || name === 'Esc') ui.update({ inSidebar: false });
    else if (this.typing.isUnderWay) this.typing.add(input, name);
    else if (action) this.act(action, name, 'sidebar');
    else if ('paste' in input) ui.say('The sidebar has the keyboard, and takes no paste. Esc leaves it.');
  }

  private inTile(input: Input, name: string): void {
    const focus = this.ui.state.focus ?? '';
    const overlay = this.ui.state.overlays[focus];
    if (overlay && this.typing.mayReach(focus)) overlay.input(input);
    else this.inPane(input, name);
  }

  private inPane(input: Input, name: string): void {
    const { ui, typing } = this;
    const session = focusedSession(ui.state);
    this.confirmInput.leavePage();
    if (takesKeys(session) && typing.mayReach(session.id)) {
      ui.typeInto(session.id, input);
      typing.add(input, name, session.id);
      return;
    }
    const action = typing.isUnderWay ? undefined : actionOf(ui.state.keymap.keys, input);
    if (action && isOffered(action, session)) this.act(action, name, 'ended pane');
    else typing.add(input, name);
  }

  private actAndRepeat(action: ActionName, key: string): void {
    if (ACTIONS[action].repeats) this.repeatsUntil = performance.now() + REPEAT_MS;
    this.act(action, key, 'prefix');
  }

  private act(action: ActionName, key: string, origin: Origin): void {
    this.typing.end();
    this.confirmInput.expectFrom(origin);
    perform(this.ui, action, key);
  }
}
