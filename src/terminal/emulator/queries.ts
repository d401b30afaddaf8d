import type { IFunctionIdentifier, Terminal } from '@xterm/headless';
import { VERSION } from '../../base/install.ts';
import type { Appearance, CellSize } from '../../protocol/methods/panes.ts';
import { ATTRIBUTE_CODES, CUBE_LEVELS } from '../../protocol/screen.ts';
import { channelsOf, colourWithColons } from '../cells/sgr.ts';
import type { InputModes } from './input-modes.ts';
import { attributesOf, colourOf, coreOf, cursorShapeOf, onLateQuestionMark, underlineOf } from './xterm/internals.ts';

const ST = '\x1b\\';
/** A VT220 with colour and a clipboard. */
const DEVICE_ATTRIBUTES = '\x1b[?62;22;52c';
const SCHEME_QUERY = 996;
const FIRST_MAIN_COLOUR = 10;
const LAST_IN_PALETTE = 255;
/** More questions than this in one sequence go unanswered. */
const MAX_QUESTIONS = 256;
/** What XTGETTCAP can tell beyond the terminfo entry that TERM names. */
const CAPABILITIES = new Map([
  ['TN', 'xterm-256color'],
  ['Co', '256'],
  ['colors', '256'],
  ['RGB', '8/8/8'],
  ['Tc', ''],
  ['Smulx', '\x1b[4:%p1%dm'],
  ['Ms', '\x1b]52;%p1%s;%p2%s\x07'],
]);

/** These stand in for what the user's terminal has not said. The colours are xterm's. */
const USUAL_CELL: CellSize = { width: 8, height: 16 };
const USUAL_PALETTE = [
  ...[0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5],
  ...[0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff],
];
const [BLACK, WHITE] = ['rgb:0000/0000/0000', 'rgb:ffff/ffff/ffff'];
const FIRST_GREY = 232;

export function cellSizeOf({ cell }: Appearance): CellSize {
  return cell ?? USUAL_CELL;
}

function isLight({ background = BLACK }: Appearance): boolean {
  const channels = background.slice('rgb:'.length).split('/');
  const [red = 0, green = 0, blue = 0] = channels.map((hex) => Number.parseInt(hex, 16) / (16 ** hex.length - 1));
  return 0.299 * red + 0.587 * green + 0.114 * blue > 0.5;
}

function usualChannels(index: number): number[] {
  const themed = USUAL_PALETTE[index];
  if (themed !== undefined) return channelsOf(themed);
  if (index >= FIRST_GREY) return Array(3).fill(8 + (index - FIRST_GREY) * 10);
  return [36, 6, 1].map((step) => CUBE_LEVELS[Math.floor((index - USUAL_PALETTE.length) / step) % 6] ?? 0);
}

function paletteColourOf({ palette }: Appearance, index: number): string {
  const usual = usualChannels(index).map((value) => value.toString(16).padStart(2, '0').repeat(2));
  return palette?.[index] ?? `rgb:${usual.join('/')}`;
}

export function schemeReport(appearance: Appearance): string {
  return `\x1b[?997;${isLight(appearance) ? 2 : 1}n`;
}

/** xterm's own answer is past the edge after a full line, and takes no account of the origin mode. */
function cursorPosition(terminal: Terminal): string {
  const { buffer } = coreOf(terminal);
  const top = terminal.modes.originMode ? buffer.scrollTop : 0;
  return `${buffer.y - top + 1};${Math.min(buffer.x + 1, terminal.cols)}`;
}

function sizeReport({ rows, cols }: Terminal, appearance: Appearance, query: number): string | undefined {
  const { width, height } = cellSizeOf(appearance);
  if (query === 14) return `\x1b[4;${rows * height};${cols * width}t`;
  return query === 16 ? `\x1b[6;${height};${width}t` : undefined;
}

/** Editors set a style and read it back, to learn whether it is supported. */
function currentStyle(terminal: Terminal): string {
  const { fg, bg, extended } = coreOf(terminal)._inputHandler._curAttrData;
  const [underline, underlineColour] = underlineOf(extended);
  const attributes = ATTRIBUTE_CODES.filter(([bit]) => attributesOf(fg, bg) & bit);
  const codes = attributes.map(([, code]) => (code === 4 && underline > 1 ? `4:${underline}` : code));
  const colours = Object.entries({ 38: colourOf(fg), 48: colourOf(bg), 58: underlineColour });
  for (const [code, colour] of colours) if (colour !== 0) codes.push(`${code}:${colourWithColons(colour)}`);
  return [0, ...codes].join(';');
}

function capability(hexName: string): string {
  if (!/^[\da-f]+$/i.test(hexName)) return `\x1bP0+r${ST}`;
  const value = CAPABILITIES.get(Buffer.from(hexName, 'hex').toString());
  if (value === undefined) return `\x1bP0+r${hexName}${ST}`;
  return `\x1bP1+r${hexName}${value && `=${Buffer.from(value).toString('hex')}`}${ST}`;
}

function paletteReports(appearance: Appearance, fields: string[]): string {
  const asked = fields.filter((field, at) => at % 2 === 0 && fields[at + 1] === '?' && /^\d+$/.test(field));
  return asked
    .map(Number)
    .filter((index) => index <= LAST_IN_PALETTE)
    .map((index) => `\x1b]4;${index};${paletteColourOf(appearance, index)}${ST}`)
    .join('');
}

/** Each further field of OSC 10 is about the next colour. */
function mainColourReports(appearance: Appearance, first: number, fields: string[]): string {
  const { foreground = isLight(appearance) ? BLACK : WHITE, background = BLACK, cursor = foreground } = appearance;
  return [foreground, background, cursor]
    .slice(first - FIRST_MAIN_COLOUR)
    .map((colour, at) => (fields[at] === '?' ? `\x1b]${first + at};${colour}${ST}` : ''))
    .join('');
}

/**
 * Answers the queries that xterm leaves open or gets wrong. None goes on to a client, so each has one answer however
 * many are attached.
 */
export function answerQueries(terminal: Terminal, modes: InputModes, appearance: () => Appearance): void {
  const { parser } = terminal;
  /** Without an answer of ours, the sequence goes on to xterm's handler. */
  const reply = (answer: string | undefined): boolean => {
    if (answer) terminal.input(answer, false);
    return answer !== undefined;
  };
  const onCsi = (id: IFunctionIdentifier, answer: (query: number) => string | undefined): unknown =>
    parser.registerCsiHandler(id, ([query]) => reply(answer(Number(query))));
  const onOsc = (code: number, answer: (fields: string[]) => string): unknown =>
    parser.registerOscHandler(code, (data) => reply(answer(data.split(';', 2 * MAX_QUESTIONS))));
  const otherKeys = (query: number): string => (query === 4 ? `\x1b[>4;${modes.keys.otherKeys}m` : '');

  onCsi({ final: 'c' }, (query) => (query ? '' : DEVICE_ATTRIBUTES));
  onCsi({ prefix: '>', final: 'q' }, (query) => (query ? '' : `\x1bP>|Spinney ${VERSION}${ST}`));
  onCsi({ final: 'n' }, (query) => (query === 6 ? `\x1b[${cursorPosition(terminal)}R` : undefined));
  onCsi({ prefix: '?', final: 'n' }, (query) => {
    if (query === SCHEME_QUERY) return schemeReport(appearance());
    return query === 6 ? `\x1b[?${cursorPosition(terminal)}R` : undefined;
  });
  onCsi({ final: 't' }, (query) => sizeReport(terminal, appearance(), query));
  onCsi({ prefix: '?', final: 'u' }, () => `\x1b[?${modes.keys.kitty}u`);
  onCsi({ prefix: '?', final: 'm' }, otherKeys);
  onLateQuestionMark(terminal, (query) => reply(otherKeys(query)));
  onCsi({ prefix: '?', intermediates: '$', final: 'p' }, (mode) => {
    const isSet = modes.isSet(mode);
    return isSet === undefined ? undefined : `\x1b[?${mode};${isSet ? 1 : 2}$y`;
  });

  parser.registerDcsHandler({ intermediates: '$', final: 'q' }, (setting) => {
    if (setting === 'm') return reply(`\x1bP1$r${currentStyle(terminal)}m${ST}`);
    return setting === ' q' && reply(`\x1bP1$r${cursorShapeOf(coreOf(terminal))} q${ST}`);
  });
  parser.registerDcsHandler({ intermediates: '+', final: 'q' }, (names) =>
    reply(names.split(';', MAX_QUESTIONS).map(capability).join('')),
  );

  onOsc(4, (fields) => paletteReports(appearance(), fields));
  for (const code of [10, 11, 12]) onOsc(code, (fields) => mainColourReports(appearance(), code, fields));
}
