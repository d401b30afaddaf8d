import { compact, sumBy } from 'es-toolkit';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { describeCost, describePercent, describeTokens } from '../../protocol/usage.ts';
import type { Grid } from '../../terminal/cells/grid.ts';
import { PLAIN, type Style } from '../../terminal/cells/sgr.ts';
import { DIM, gridOf, type Span, spread, styled } from '../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { ACCENT, ACCENTED, fullnessStyle, lookOf } from '../widgets/state-look.ts';

interface Title {
  session: SessionInfo;
  /** A split has none. */
  number?: number;
  marked: boolean;
  focused: boolean;
  isPreview: boolean;
  columns: number;
}

const MIN_RULE_COLUMNS = 3;

const widthOfAll = (spans: Span[]): number => sumBy(spans, ([text]) => widthOf(text));

/** It stands out if the session calls for the user. A preview may be no more than its title, so it always has a quiet one. */
function badgeOf({ session, isPreview }: Title): Span[] {
  const { offline, state, unseen } = session;
  const { glyph, word, colour = null } = lookOf(session);
  const calls = offline || state === 'needs-input' || (unseen && state === 'idle');
  if (!calls && !isPreview) return [];
  return [[` ${glyph} ${word} `, isPreview ? styled(colour) : styled(colour, 'bold', 'inverse')]];
}

/** What follows the agent's name. */
function noteOf({ session, isPreview }: Title): Span {
  const { isolated, guarded, unguarded, pid, task, need, doing, host, path } = session;
  if (session.queued) return ['queued'];
  if (isPreview) return [need?.summary || doing || task || ''];
  if (!isolated) return [host ? path : 'main checkout'];
  // A program that Spinney has no hooks for is called neither.
  if (pid === null || !(guarded || unguarded)) return [''];
  return [guarded ? 'guarded' : 'unguarded', unguarded ? styled('yellow') : undefined];
}

/** As much of it as fits. */
function usageOf({ session: { usage }, isPreview }: Title, columns: number): Span[] {
  if (!usage || isPreview) return [];
  const { contextPercent, contextTokens, tokens, costUsd } = usage;
  const parts = compact<Span | false | null>([
    contextPercent !== null && [`${describePercent(contextPercent)} context`, fullnessStyle(contextPercent)],
    contextPercent === null && !!contextTokens && [`${describeTokens(contextTokens)} context`, DIM],
    tokens && [`${describeTokens(tokens.total)} tokens`, DIM],
    !!costUsd && [describeCost(costUsd), DIM],
  ]).map(([text, style], index): Span => [`${index > 0 ? '·' : ''} ${text} `, style]);
  return parts.filter((_, index) => widthOfAll(parts.slice(0, index + 1)) <= columns);
}

/** A tile's top line. The focused tile's is heavy as well as coloured. */
export function drawTitle(title: Title, withColour: boolean): Grid {
  const { session, number, marked, focused, isPreview, columns } = title;
  const frame: Style = focused ? styled(ACCENT) : DIM;
  const badge = badgeOf(title);
  const room = columns - 3 - widthOfAll(badge);
  const name = fit(` ${compact([number, marked && '*', fullName(session)]).join(' ')}`, room);
  const [said, noteStyle = frame] = noteOf(title);
  // That all is well is not worth half a word.
  const note = said === 'guarded' && widthOf(`${name} · ${session.agent} · ${said}`) > room ? '' : said;
  // A split is named for its program.
  const isNamed = !!session.beside && session.name.endsWith(`-${session.agent}`);
  const agent = `${isNamed ? '' : ` · ${session.agent}`}${note ? ' · ' : ''}`;
  const isCrowded = isPreview && note && widthOf(name + agent + note) > room;
  const detail = fit(isCrowded ? ' · ' : agent, room - widthOf(name));
  const left: Span[] = [
    [focused ? '┏' : '┌', frame],
    [name, focused ? ACCENTED : PLAIN],
    [detail, frame],
    [`${fit(note, room - widthOf(name + detail))} `, noteStyle],
  ];
  const rule: Span = [focused ? '━' : '─', frame];
  const usage = usageOf(title, columns - widthOfAll([...left, ...badge]) - MIN_RULE_COLUMNS);
  const right = usage.length > 0 ? [...usage, rule, ...badge] : badge;
  return gridOf([spread(left, right, columns, rule)], columns, withColour);
}
