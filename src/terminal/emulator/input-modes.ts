import type { Terminal } from '@xterm/headless';
import type { PointerMode } from '../../protocol/screen.ts';
import type { KeyModes } from '../input/encode-key.ts';
import type { MouseModes } from '../input/mouse.ts';
import { coreOf } from './xterm/internals.ts';

/** The private modes that xterm does not keep. */
const Mode = { utf8Mouse: 1005, wheelAsArrows: 1007, decimalMouse: 1015, schemeReports: 2031 } as const;
const OWN_MODES = new Set<unknown>(Object.values(Mode));
const KITTY_FLAGS = 0x1f;
/** One more push forgets the oldest entry, as kitty's protocol says. */
const MAX_KITTY_STACK = 16;
const OTHER_KEYS = 4;

export interface SavedInputModes {
  kittyStacks: Record<'normal' | 'alternate', number[]>;
  otherKeys: number;
  modes: number[];
}

/** How a pane's program has asked to be told of keys, the mouse and its surroundings. */
export class InputModes {
  private kittyStacks = { normal: [0], alternate: [0] };
  private otherKeys = 0;
  private modes = new Set<number>([Mode.wheelAsArrows]);

  constructor(private readonly terminal: Terminal) {
    this.on('>', 'u', ([flags = 0]) => {
      if (this.kittyStack.push(flags & KITTY_FLAGS) > MAX_KITTY_STACK) this.kittyStack.shift();
    });
    this.on('<', 'u', ([count]) => {
      this.kittyStack.splice(-(count || 1));
      if (this.kittyStack.length === 0) this.kittyStack.push(0);
    });
    this.on('=', 'u', ([flags = 0, how]) => {
      const before = this.kittyStack.pop() ?? 0;
      this.kittyStack.push((how === 2 ? before | flags : how === 3 ? before & ~flags : flags) & KITTY_FLAGS);
    });
    this.on('>', 'm', ([resource, level = 0]) => {
      if (!resource || resource === OTHER_KEYS) this.otherKeys = resource ? Math.min(level, 2) : 0;
    });
    this.on('>', 'n', ([resource]) => {
      if (resource === OTHER_KEYS) this.otherKeys = 0;
    });
    this.on('?', 'h', (modes) => {
      for (const mode of modes) if (OWN_MODES.has(mode)) this.modes.add(mode);
    });
    this.on('?', 'l', (modes) => {
      for (const mode of modes) this.modes.delete(mode);
    });
    terminal.parser.registerEscHandler({ final: 'c' }, () => {
      this.reset();
      return false;
    });
  }

  get keys(): KeyModes {
    const { applicationCursorKeys, applicationKeypad } = coreOf(this.terminal).coreService.decPrivateModes;
    return {
      kitty: this.kittyStack.at(-1) ?? 0,
      otherKeys: this.otherKeys,
      applicationCursorKeys,
      applicationKeypad,
      isFullScreen: this.screen === 'alternate',
    };
  }

  get mouse(): MouseModes {
    const { activeProtocol: tracking, activeEncoding } = coreOf(this.terminal).coreMouseService;
    if (activeEncoding !== 'DEFAULT') return { tracking, encoding: activeEncoding };
    if (this.modes.has(Mode.decimalMouse)) return { tracking, encoding: 'DECIMAL' };
    return { tracking, encoding: this.modes.has(Mode.utf8Mouse) ? 'UTF8' : 'DEFAULT' };
  }

  get pointer(): PointerMode {
    const { tracking } = this.mouse;
    if (tracking !== 'NONE') return tracking === 'ANY' ? 'motion' : 'clicks';
    return this.screen === 'alternate' && this.modes.has(Mode.wheelAsArrows) ? 'wheel' : 'none';
  }

  get wantsSchemeReports(): boolean {
    return this.modes.has(Mode.schemeReports);
  }

  /** Undefined for a mode that is xterm's to keep. */
  isSet(mode: number): boolean | undefined {
    return OWN_MODES.has(mode) ? this.modes.has(mode) : undefined;
  }

  save(): SavedInputModes {
    return { kittyStacks: structuredClone(this.kittyStacks), otherKeys: this.otherKeys, modes: [...this.modes] };
  }

  restore({ kittyStacks, otherKeys, modes }: SavedInputModes): void {
    this.kittyStacks = structuredClone(kittyStacks);
    this.otherKeys = otherKeys;
    this.modes = new Set(modes);
  }

  reset(): void {
    this.kittyStacks = { normal: [0], alternate: [0] };
    this.otherKeys = 0;
    this.modes = new Set([Mode.wheelAsArrows]);
    coreOf(this.terminal).coreMouseService.reset();
  }

  get screen(): 'normal' | 'alternate' {
    const { buffer, buffers } = coreOf(this.terminal);
    return buffer === buffers.alt ? 'alternate' : 'normal';
  }

  private get kittyStack(): number[] {
    return this.kittyStacks[this.screen];
  }

  /** xterm's own handler, if it has one, still runs. */
  private on(prefix: string, final: string, listener: (parameters: number[]) => void): void {
    this.terminal.parser.registerCsiHandler({ prefix, final }, (parameters) => {
      listener(parameters.filter((each) => typeof each === 'number'));
      return false;
    });
  }
}
