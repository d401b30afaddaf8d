// The sidebar's lines that are about no one session.
import { groupBy, maxBy } from 'es-toolkit';
import { plural } from '../../base/text.ts';
import { qualify } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { describeCost, describeQuota, describeTokens, type Quota, totalUsage } from '../../protocol/usage.ts';
import { BOLD, DIM, styled } from '../../terminal/cells/spans.ts';
import { fit, widthOf, wrapped } from '../../terminal/cells/text.ts';
import type { UiState } from '../app/state.ts';
import { fullnessStyle, OFFLINE } from '../widgets/state-look.ts';
import { columnsFor, type Line, type Word, within, wordsIn } from './line.ts';
import { isStuck } from './session-row.ts';

const MAX_UNREACHED = 3;
const REASON_LINES = 2;

/** With several projects, a rule sets each apart. */
export function headingOf(project: { name: string; branch?: string | null }, columns: number, isRuled: boolean): Line {
  const name = fit(project.name, columns);
  const branch = project.branch ? fit(`· ${project.branch}`, columns - widthOf(name) - 1) : '';
  const left = wordsIn([[name, BOLD], branch !== '' && [branch, DIM]]);
  const rule = columns - columnsFor(left);
  return { left: isRuled && rule > 0 ? [...left, ['─'.repeat(rule), DIM]] : left };
}

/** The projects and hosts that are connecting or offline, and why. */
export function unreachedLines({ hosts = [], projects = [] }: UiState, columns: number): Line[] {
  const places = projects.flatMap((project) => [
    project,
    ...(project.state === 'online' ? (project.hosts ?? []) : []).map((host) => ({
      ...host,
      name: `${project.name}/${host.name}`,
    })),
  ]);
  const all = [...hosts, ...places].filter(({ state }) => state === 'connecting' || state === 'offline');
  const shown = all.length > MAX_UNREACHED ? all.slice(0, MAX_UNREACHED - 1) : all;
  const lines = shown.flatMap(({ name, state, detail }) => {
    const [glyph, style] = state === 'offline' ? [OFFLINE.glyph, styled('red')] : ['◌', styled('yellow')];
    const parts = wrapped(`${name} ${state}${detail ? `: ${detail}` : ''}`, REASON_LINES, columns - 2);
    return parts.map((part, index): Line => ({ left: [[`${index === 0 ? glyph : ' '} ${part}`, style]] }));
  });
  const more: Line = { left: [[`  and ${all.length - shown.length} more out of reach`, DIM]] };
  return shown === all ? lines : [...lines, more];
}

/** The offer of the user's own worktrees. */
export function adoptableLines({ adoptable, keymap, prefixKeys }: UiState, columns: number): Line[] {
  if (!adoptable) return [];
  const key = keymap.keys.adopt?.[0];
  const text = `${key ? `${prefixKeys[0]} ${key} ` : ''}adopt ${plural(adoptable, 'worktree')}`;
  return [{ left: [[fit(text, columns), DIM]] }];
}

const quotaWord = (quota: Quota): Word => [describeQuota(quota), fullnessStyle(quota.usedPercent)];

/** What all sessions have used: in one line with the fullest quota, and at length with a line for each account. */
export function totalLines(sessions: SessionInfo[], columns: number, now: number): { brief: Line[]; full: Line[] } {
  const { tokens, costUsd, quotas } = totalUsage(sessions, now);
  const spent = wordsIn([
    tokens && [`${describeTokens(tokens.total)} tokens`, DIM],
    !!costUsd && [`· ${describeCost(costUsd)}`, DIM],
  ]);
  const total: Word[] = [['Σ', DIM], ...spent];
  const fullest = maxBy(quotas, ({ usedPercent }) => usedPercent);
  if (spent.length === 0 && !fullest) return { brief: [], full: [] };
  const accounts = Object.entries(groupBy(quotas, ({ host, agent }) => qualify(host, agent))).map(([name, own]) => {
    const right = within(own.map(quotaWord), columns - 8);
    return { left: [[fit(`  ${name}`, columns - columnsFor(right)), DIM] satisfies Word], right };
  });
  const right = within(fullest ? [quotaWord(fullest)] : [], columns + 1 - columnsFor(total));
  return { brief: [{ left: total, right }], full: [{ left: total }, ...accounts] };
}

/** Counts those that are scrolled out, and among them those that are stuck. */
export function overflowLine(above: SessionInfo[], below: SessionInfo[]): Line {
  const counted = (arrow: string, sessions: SessionInfo[]): Word[] => {
    const { length } = sessions.filter(isStuck);
    const stuck = length > 0 && ([`!${length}`, styled('yellow', 'bold')] satisfies Word);
    return sessions.length > 0 ? wordsIn([[`${arrow} ${sessions.length} more`, DIM], stuck]) : [];
  };
  return { left: [...counted('▲', above), ...counted('▼', below)] };
}
