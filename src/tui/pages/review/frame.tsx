import type { ReactElement } from 'react';
import { plural, shortId } from '../../../base/text.ts';
import { fullName } from '../../../protocol/hosts/names.ts';
import { UNCOMMITTED } from '../../../protocol/review/diff-range.ts';
import { PageFrame, type PageFrameProps } from '../../widgets/page-frame.tsx';
import { countsOf } from './diff/labels.ts';
import type { Review } from './review.ts';

export function ReviewFrame({
  review,
  ...frame
}: Omit<PageFrameProps, 'label' | 'title'> & { review: Review }): ReactElement {
  return <PageFrame label="Review" title={titleOf(review)} alert={alertOf(review)} {...frame} />;
}

function titleOf({ diff, session, only }: Review): string {
  if (!diff) return session ? fullName(session) : '';
  const { target, files, commits } = diff;
  const all = commits.length > 0 && plural(commits.length, 'commit');
  const scope = only === undefined ? all : only === UNCOMMITTED ? 'not committed yet' : `only ${shortId(only)}`;
  const counts = countsOf(diff).map(([text]) => text);
  return [`${fullName(diff)}${target ? ` → ${target}` : ''}`, plural(files.length, 'file') + counts.join(''), scope]
    .filter(Boolean)
    .join(' · ');
}

function alertOf({ session, isStale, comments: { written } }: Review): string {
  if (!session) return 'this session is gone';
  const rivals = [...(session.conflictsWithTarget ? [session.target] : []), ...session.conflictsWith];
  const alerts = [
    isStale && 'changed: r reloads',
    written.length > 0 && `${written.length} unsent`,
    rivals.length > 0 && `✗ ${rivals.join(', ')}`,
  ];
  return alerts.filter(Boolean).join(' · ');
}
