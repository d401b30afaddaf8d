import { countBy } from 'es-toolkit';
import { plural, printable } from '../base/text.ts';
import type { Contender, Refusal, TaskReport } from './methods/tasks.ts';

export function waitingTask(name: string): TaskReport {
  const start = { name, id: null, agent: null, status: 'waiting', exitCode: null } as const;
  const work = { kept: false, path: null, branch: null, files: [], added: 0, removed: 0 };
  const output = { output: '', stdout: '', truncated: false };
  return { ...start, ...work, seconds: 0, ...output, refused: [], usage: null, error: null };
}

export function describeStatus({ status, exitCode, error }: TaskReport): string {
  if (error?.code === 'refused') return 'failed (refused)';
  return status === 'failed' && exitCode !== null ? `failed (${exitCode})` : status.replace('-', ' ');
}

/** As in "3 succeeded, 1 failed, 2 skipped." */
export function countStatuses(tasks: TaskReport[]): string {
  const counts = Object.entries(countBy(tasks, ({ status }) => status));
  return `${counts.map(([status, count]) => `${count} ${status.replace('-', ' ')}`).join(', ')}.`;
}

const NAMED_REFUSALS = 3;

/** As in "Bash (npm test), WebFetch and 2 more". */
export function describeRefusals(refused: Refusal[]): string {
  const named = refused
    .slice(0, NAMED_REFUSALS)
    .map(({ tool, subject }) => printable(subject ? `${tool} (${subject.split('\n')[0]})` : tool));
  const others = refused.length - named.length;
  return `${named.join(', ')}${others > 0 ? ` and ${others} more` : ''}`;
}

export function describeSize({ files, added, removed }: Pick<TaskReport, 'files' | 'added' | 'removed'>): string {
  return files.length > 0 ? `${plural(files.length, 'file')} +${added} −${removed}` : 'no changes';
}

export function describeCheck({ check }: Contender): string {
  if (!check || check.state === 'unknown') return 'not checked';
  return check.state === 'running' ? 'checking' : `check ${check.state}`;
}

export function describeSeconds(seconds: number): string {
  const whole = Math.round(seconds);
  return whole < 60 ? `${seconds.toFixed(1)}s` : `${Math.floor(whole / 60)}m${`${whole % 60}`.padStart(2, '0')}s`;
}
