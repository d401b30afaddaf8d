import { plural } from '../base/text.ts';
import type { Contender, TaskReport } from './tasks.ts';

export function waitingTask(name: string): TaskReport {
  const work = { kept: false, path: null, branch: null, files: [], added: 0, removed: 0 };
  const output = { output: '', stdout: '', truncated: false };
  return {
    name,
    id: null,
    agent: null,
    status: 'waiting',
    exitCode: null,
    ...work,
    seconds: 0,
    ...output,
    error: null,
  };
}

export function describeStatus({ status, exitCode }: TaskReport): string {
  return status === 'failed' && exitCode !== null ? `failed (${exitCode})` : status.replace('-', ' ');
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
