import { compact } from 'es-toolkit';
import { qualify } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { describeCost, describePercent, describeReset, describeTokens, isCurrent } from '../../protocol/usage.ts';
import { DIM, styled } from '../../terminal/cells/spans.ts';
import { fit, widthOf, wrapped } from '../../terminal/cells/text.ts';
import { ACCENTED, fullnessStyle, lookOf } from '../widgets/state-look.ts';
import { describeAge } from './clock.ts';
import { type Checkout, gitMarks } from './git-marks.ts';
import { columnsFor, type Line, type Word, within, wordsIn } from './line.ts';
import { pullRequestMarks } from './pull-request-marks.ts';

/** How much room each session gets. */
export interface RowForm {
  /** For what a session asks. Its last words get one fewer, and anything else gets one. */
  askLines: number;
  /** Git's marks share a line with what a session says, unless it asks something. */
  isTight?: boolean;
}

export interface Row extends Checkout {
  number?: number;
  /** Those that it listens on, but for its splits'. */
  ports: number[];
  focused: boolean;
  /** The sidebar has the keyboard. */
  selected: boolean;
  marked: boolean;
  /** How many sessions stand above it. */
  depth: number;
  /** Its tile is. */
  hidden: boolean;
  columns: number;
  now: number;
  /** As in "Ctrl+b X". */
  cleanUpKey: string;
}

const MAX_DEPTH = 3;
const MAX_NAME_LINES = 3;
/** Less of a sentence than this says nothing. */
const MIN_SAID_COLUMNS = 8;
const INDENT: Word = ['  '];

/** It cannot go on until the user acts. */
export function isStuck({ need, state, offline }: SessionInfo): boolean {
  return !offline && (state === 'needs-input' || (!!need && need.kind !== 'finished' && need.kind !== 'merged'));
}

/** What it asks or has answered, or else what it is doing, or else what it was told to do. */
function saidBy({ session, now }: Row): Word {
  const { need, doing, task, usage, state } = session;
  const resetsAt = usage?.limit?.resetsAt;
  if (resetsAt) return [`${isCurrent({ resetsAt }, now) ? 'Resets' : 'Was reset'} ${describeReset(resetsAt, now)}`];
  // The pull request's own line says that.
  const isSaidBelow = need?.kind === 'merged' || need?.kind === 'closed';
  return need?.summary && !isSaidBelow
    ? [need.summary]
    : [(state === 'working' && doing) || task || '', styled(null, 'dim', 'italic')];
}

function stateOf({ session, now }: Row): Word[] {
  const { word, colour = null } = lookOf(session);
  const { need, stateSince, offline } = session;
  // The question follows, and can use the columns.
  const isAsking = word === 'needs you' && need?.summary && !need.kind.endsWith('failed');
  const age: Word[] = stateSince && !offline ? [[describeAge(stateSince, now).padStart(3), DIM]] : [];
  return [[isAsking ? 'asks' : word, styled(colour)], ...age];
}

function usageOf({ usage }: SessionInfo): Word[] {
  const { contextPercent = null, tokens, costUsd } = usage ?? {};
  return wordsIn([
    contextPercent !== null && [describePercent(contextPercent), fullnessStyle(contextPercent)],
    !!costUsd && [describeCost(costUsd), DIM],
    tokens && [describeTokens(tokens.total), DIM],
  ]);
}

/** A host's ports are not on this machine's localhost, so they are no links. */
function portsOf({ ports, session: { host } }: Row, lead = ''): Word[] {
  return ports.map((port) =>
    host ? [`:${port}`, DIM] : [`${lead}:${port}`, styled('blue', 'underline'), `http://localhost:${port}`],
  );
}

/** All that stands before the name. */
function leadOf({ session, number, focused, depth, hidden, marked }: Row): Word[] {
  const { glyph, colour = null } = lookOf(session);
  return wordsIn([
    [`${number ?? ''}`.padStart(2), focused ? ACCENTED : DIM],
    depth > 0 && [`${' '.repeat(Math.min(depth, MAX_DEPTH) - 1)}└`, DIM],
    [glyph, styled(colour)],
    hidden && ['-', DIM],
    marked && ['*', ACCENTED],
  ]);
}

function nameStyle({ session, hidden, focused, selected }: Row, isBold: boolean): Word[1] {
  const colour = session.unseen ? (lookOf(session).colour ?? null) : null;
  const attributes = [isBold && !hidden && 'bold', focused && selected && 'inverse'] as const;
  return styled(colour, ...compact(attributes));
}

/** The whole name, on more lines if it must. Beside its end stands as much of the state as has room. */
function nameLines(row: Row): Line[] {
  const { name, host } = row.session;
  const lead = leadOf(row);
  const room = row.columns - columnsFor(lead);
  const parts = wrapped(qualify(host, name), MAX_NAME_LINES, room);
  const state = stateOf(row);
  return parts.map((part, index) => ({
    left: [...(index === 0 ? lead : [[' '.repeat(columnsFor(lead) - 1)] satisfies Word]), [part, nameStyle(row, true)]],
    right: index === parts.length - 1 ? within(state, room - widthOf(part)) : [],
  }));
}

/** One session's lines: its name and state, what it says, git's marks and its usage, and any pull request and ports. */
export function linesOf(row: Row, { askLines, isTight }: RowForm): Line[] {
  const { session, focused } = row;
  const room = row.columns - columnsFor([INDENT]);
  const indented = (left: Word[], right?: Word[]): Line => ({ left: [INDENT, ...left], right });
  const names = nameLines(row);
  const state = stateOf(row).slice(names.at(-1)?.right?.length);
  const [text, style] = saidBy(row);
  const ports = within(portsOf(row, row.ports.length === 1 ? 'localhost' : ''), room + 1);
  const forgeMarks = session.pullRequest ? pullRequestMarks(session.pullRequest, room, row.cleanUpKey) : [];
  const linkLines = [...forgeMarks, ...(ports.length > 0 ? [ports] : [])].map((words) => indented(words));
  const gitLine = (right: Word[]): Line => {
    const marks = gitMarks(row, room - columnsFor(right), focused);
    const usage = right.length > 0 ? right : within(usageOf(session), room - columnsFor(marks)).reverse();
    return indented(marks, usage);
  };

  const allMarks = [...gitMarks(row), ...state];
  const spare = room - columnsFor(allMarks);
  const isCrowded = spare < -1;
  const isAsking = isStuck(session) && !!session.need?.summary;
  if (!isCrowded && (!text || (isTight && !isAsking))) {
    const isSaid = text && spare >= Math.min(MIN_SAID_COLUMNS, widthOf(text));
    const shared = isSaid ? indented([[fit(text, spare), style]], allMarks) : gitLine(state);
    return [...names, shared, ...linkLines];
  }
  // What had no room beside the name takes it from git's line if it can, and otherwise from the words.
  const [besideWords, besideMarks] = isCrowded ? [state, []] : [[], state];
  const hasWords = text || besideWords.length > 0;
  const count = isAsking ? askLines : session.need ? askLines - 1 : 1;
  const said = hasWords ? wrapped(text, count, room - columnsFor(besideWords), room) : [];
  const saidLines = said.map((part, index) => indented([[part, style]], index === 0 ? besideWords : []));
  return [...names, ...saidLines, gitLine(besideMarks), ...linkLines];
}

/** A split has its owner's checkout, so one line says all. That it runs goes without saying. */
export function splitLine(row: Row): Line {
  const { session } = row;
  const { word, colour = null } = lookOf(session);
  const lead = leadOf({ ...row, depth: row.depth + 1 });
  const room = row.columns - columnsFor(lead);
  const right = word === 'running' ? within(portsOf(row), room / 2) : [[word, styled(colour)] satisfies Word];
  const name = session.name.startsWith(`${session.beside}-`)
    ? session.name.slice(`${session.beside}-`.length)
    : session.name;
  return { left: [...lead, [fit(name, room - columnsFor(right), 'start'), nameStyle(row, false)]], right };
}
