import { readFileSync, readlinkSync } from 'node:fs';
import { unlessFailing } from '../../base/errors.ts';
import { HAS_PROC, ownBoot } from './process.ts';

/**
 * Names the processes among which our ids have their meaning: one namespace, in one boot of one machine. Undefined if
 * /proc is missing or shows another namespace, as in Claude Code's sandbox. Then an id that is read there may mean
 * another process when it is signalled.
 */
export function ownPidNamespace(): string | undefined {
  if (!HAS_PROC) return process.platform;
  const status = unlessFailing(() => readFileSync('/proc/self/status', 'utf8')) ?? '';
  // The second lists our id in each namespace, from that of /proc down to our own.
  if (!status.includes(`\nPid:\t${process.pid}\n`) || /^NSpid:\t\d+\t/m.test(status)) return undefined;
  return `${ownBoot()}/${unlessFailing(() => readlinkSync('/proc/self/ns/pid'))}`;
}
