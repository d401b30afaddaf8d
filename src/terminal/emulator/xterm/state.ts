import type { Terminal } from '@xterm/headless';
import { type Charset, type Core, coreOf, type XtermBuffer } from './internals.ts';
import { fillBuffer, type SavedLine, screenOf } from './scrollback.ts';

// What is here is stored, and read by later builds. Colours and attributes are in the words of xterm 6.0.

interface SavedScreen {
  rows: SavedLine[];
  /** `x` is past the last column while a wrap is pending. */
  x: number;
  y: number;
}

/** What a terminal shows. It has an alternate screen only while that is in use. */
export interface Screens {
  normal: SavedScreen;
  alternate?: SavedScreen;
}

interface BufferSettings {
  region: [top: number, bottom: number];
  tabs: number[];
  savedCursor: { x: number; y: number; fg: number; bg: number; charset: Charset | null };
}

/** All that decides what further output does to a terminal. */
export interface Settings {
  normal: BufferSettings;
  alternate: BufferSettings;
  pen: { fg: number; bg: number; underline: number; link: number };
  charsets: { designated: (Charset | null)[]; level: number; active: Charset | null };
  privateModes: Core['coreService']['decPrivateModes'];
  modes: { insert: boolean; newLine: boolean; blink: boolean; hiddenCursor: boolean };
  mouse: Pick<Core['coreMouseService'], 'activeProtocol' | 'activeEncoding'>;
  titleStack: string[];
  /** What the last glyph can go on with. */
  joinState: number;
}

export function screensOf({ buffer, buffers: { normal, alt } }: Core): Screens {
  const save = (each: XtermBuffer): SavedScreen => ({
    rows: screenOf(each).map((line) => line.save()),
    x: each.x,
    y: each.y,
  });
  return buffer === alt ? { normal: save(normal), alternate: save(alt) } : { normal: save(normal) };
}

/** For a new terminal of the same size. */
export function putScreens(terminal: Terminal, { normal, alternate }: Screens, history: SavedLine[]): void {
  const { buffers } = coreOf(terminal);
  const put = (buffer: XtermBuffer, { rows, x, y }: SavedScreen, above: SavedLine[]): void => {
    if (rows.length < terminal.rows || !(x >= 0 && y >= 0 && y < terminal.rows))
      throw new Error('A saved screen does not fit its size.');
    fillBuffer(buffer, above, rows, terminal.cols);
    Object.assign(buffer, { x, y });
  };
  put(buffers.normal, normal, history);
  if (!alternate) return;
  // Leaving the alternate screen comes back to here.
  Object.assign(buffers.normal, { savedX: normal.x, savedY: history.length + normal.y });
  buffers.activateAltBuffer();
  put(buffers.alt, alternate, []);
}

function bufferSettingsOf(buffer: XtermBuffer): BufferSettings {
  const { fg, bg } = buffer.savedCurAttrData;
  return {
    region: [buffer.scrollTop, buffer.scrollBottom],
    tabs: Object.keys(buffer.tabs).map(Number),
    savedCursor: { x: buffer.savedX, y: buffer.savedY - buffer.ybase, fg, bg, charset: buffer.savedCharset ?? null },
  };
}

function putBufferSettings(buffer: XtermBuffer, { region, tabs, savedCursor }: BufferSettings): void {
  const { x, y, fg, bg, charset } = savedCursor;
  [buffer.scrollTop, buffer.scrollBottom] = region;
  buffer.tabs = Object.fromEntries(tabs.map((column) => [column, true]));
  Object.assign(buffer, { savedX: x, savedY: buffer.ybase + y, savedCharset: charset ?? undefined });
  Object.assign(buffer.savedCurAttrData, { fg, bg });
}

export function settingsOf(terminal: Terminal): Settings {
  const { buffers, coreService, coreMouseService, _inputHandler: handler, _charsetService: sets } = coreOf(terminal);
  const { fg, bg, extended } = handler._curAttrData;
  return {
    normal: bufferSettingsOf(buffers.normal),
    alternate: bufferSettingsOf(buffers.alt),
    pen: { fg, bg, underline: extended._ext, link: extended._urlId },
    charsets: {
      designated: Array.from(sets._charsets, (charset) => charset ?? null),
      level: sets.glevel,
      active: sets.charset ?? null,
    },
    privateModes: { ...coreService.decPrivateModes },
    modes: {
      insert: coreService.modes.insertMode,
      newLine: !!terminal.options.convertEol,
      blink: !!terminal.options.cursorBlink,
      hiddenCursor: coreService.isCursorHidden,
    },
    mouse: { activeProtocol: coreMouseService.activeProtocol, activeEncoding: coreMouseService.activeEncoding },
    titleStack: [...handler._windowTitleStack],
    joinState: handler._parser.precedingJoinState,
  };
}

/** For a terminal that has its screens already. */
export function putSettings(terminal: Terminal, settings: Settings, title: string): void {
  const { buffers, coreService, coreMouseService, _inputHandler: handler, _charsetService: sets } = coreOf(terminal);
  const { pen, charsets, modes } = settings;
  putBufferSettings(buffers.normal, settings.normal);
  putBufferSettings(buffers.alt, settings.alternate);
  Object.assign(handler._curAttrData, { fg: pen.fg, bg: pen.bg });
  Object.assign(handler._curAttrData.extended, { _ext: pen.underline, _urlId: pen.link });
  sets._charsets = charsets.designated.map((charset) => charset ?? undefined);
  sets.glevel = charsets.level;
  sets.charset = charsets.active ?? undefined;
  Object.assign(coreService.decPrivateModes, settings.privateModes);
  coreService.modes.insertMode = modes.insert;
  coreService.isCursorHidden = modes.hiddenCursor;
  terminal.options = { convertEol: modes.newLine, cursorBlink: modes.blink };
  Object.assign(coreMouseService, settings.mouse);
  handler._windowTitle = title;
  handler._windowTitleStack = [...settings.titleStack];
  handler._parser.precedingJoinState = settings.joinState;
}
