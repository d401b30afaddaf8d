import { isWithin } from '../base/files.ts';
import { plural } from '../base/text.ts';

/** Paths are absolute, with links resolved. Times are ISO 8601. Text is the agent's: print it through `printable`. */
export interface WrittenFile {
  path: string;
  /** The confirmed writes; while there are none, those asked for. */
  count: number;
  time: string;
  /** It lies in no checkout of the repository. */
  outside: boolean;
  /** False when the agent only asked, since the user may have declined. */
  confirmed: boolean;
  /** The last that was done to it was to delete it, or move it away. */
  deleted?: boolean;
}

/** It has a `path` or a `command`, unless the call named neither. */
export interface DeniedCall {
  time: string;
  tool: string;
  path?: string;
  command?: string;
  reason: string;
}

export interface CredentialRead {
  /** As the agent named it, since a link's name says more than its target's. */
  path: string;
  count: number;
  time: string;
  tool: string;
}

/** What the guard has seen of one session. Each list has its latest entry last. */
export interface Activity {
  writes: WrittenFile[];
  denials: DeniedCall[];
  credentialReads: CredentialRead[];
  /** The oldest records were dropped to bound the log. */
  truncated: boolean;
}

export interface ActivityLine {
  text: string;
  tone: 'heading' | 'plain' | 'quiet' | 'flagged' | 'denied';
}

const BLANK: ActivityLine = { text: '', tone: 'plain' };
const clock = (time: string): string => new Date(time).toTimeString().slice(0, 8);

/** What needs a second look comes first, and in each part the latest. Paths in `folder` are given from there. */
export function describeActivity(activity: Activity, folder: string): ActivityLine[] {
  const { writes, denials, credentialReads: reads, truncated } = activity;
  const short = (path: string): string =>
    path !== folder && isWithin(path, folder) ? path.slice(folder.length + 1) : path;
  const file = (mark: string, { time, path, count }: WrittenFile | CredentialRead): string =>
    `${mark} ${clock(time)}  ${short(path)}${count > 1 ? `  ×${count}` : ''}`;
  const denial = ({ time, tool, path, command, reason }: DeniedCall): ActivityLine[] => [
    { text: `✗ ${clock(time)}  ${tool} ${command ?? short(path ?? '')}`, tone: 'denied' },
    { text: `            ${reason}`, tone: 'quiet' },
  ];
  const read = (each: CredentialRead): ActivityLine[] => [{ text: file('!', each), tone: 'flagged' }];
  const write = (each: WrittenFile): ActivityLine[] => {
    const text = `${file(each.outside ? '!' : ' ', each)}${each.confirmed ? '' : '  (asked to)'}`;
    return [each.outside ? { text, tone: 'flagged' } : { text, tone: each.confirmed ? 'plain' : 'quiet' }];
  };
  const part = <T>(heading: string, entries: T[], linesOf: (entry: T) => ActivityLine[]): ActivityLine[] =>
    entries.length === 0 ? [] : [BLANK, { text: heading, tone: 'heading' }, ...entries.toReversed().flatMap(linesOf)];

  const outside = writes.filter((each) => each.outside && !each.deleted);
  const inside = writes.filter((each) => !each.outside && !each.deleted);
  const deleted = writes.filter((each) => each.deleted);
  return [
    ...part(`Denied ${plural(denials.length, 'call')}`, denials, denial),
    ...part(`Wrote ${plural(outside.length, 'file')} outside the repository`, outside, write),
    ...part(`Deleted ${plural(deleted.length, 'file')}`, deleted, write),
    ...part(`Read ${plural(reads.length, 'credential file')}`, reads, read),
    ...part(`Wrote ${plural(inside.length, 'file')}`, inside, write),
    ...(truncated ? [{ text: 'Older records have been dropped.', tone: 'quiet' as const }] : []),
  ].slice(1);
}
