import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { plural } from '../../../base/text.ts';
import { fullName } from '../../../protocol/hosts/names.ts';
import type { SessionInfo } from '../../../protocol/sessions/model.ts';
import { DIM, prose, type Span, styled } from '../../../terminal/cells/spans.ts';
import { fit } from '../../../terminal/cells/text.ts';
import { type Binding, CANCEL, type Key, labelFor, on, PAGE_KEYS } from '../../widgets/keys.ts';
import { usePageSize } from '../../widgets/page-frame.tsx';
import { ScrollView, useScroll } from '../../widgets/scroll-view.tsx';
import { sendComments } from './comment-actions.ts';
import { promptFor } from './comments.ts';
import { ReviewFrame } from './frame.tsx';
import { REVIEW_KEYS } from './keys.ts';
import type { Review } from './review.ts';

/** The title, and a blank row on either side. */
const TITLE_ROWS = 3;
const SEND: Key = { keys: ['Enter', 'y'], description: 'send them', hint: 'send' };

interface SheetProps {
  review: Review;
  onDone(): void;
}

/** Shows the prompt as the agent will get it. */
export function SendSheet({ review, agent, onDone }: SheetProps & { agent: SessionInfo }): ReactElement {
  const { written } = review.comments;
  const lines = promptFor(written).split('\n');
  const send = (): Promise<void> => {
    onDone();
    return sendComments(review, agent);
  };
  return (
    <Sheet
      review={review}
      title={`Send ${plural(written.length, 'comment')} to ${fullName(agent)} (${agent.agent})?`}
      paragraphs={lines.map((line) => [[line, line.startsWith('> ') ? DIM : undefined]])}
      action={on(SEND, send)}
      onDone={onDone}
    />
  );
}

export function KeysSheet(props: SheetProps): ReactElement {
  const { close: _, ...scrolling } = PAGE_KEYS;
  const keys = Object.values<Key>({ ...scrolling, ...REVIEW_KEYS });
  const width = Math.max(...keys.map((key) => labelFor(key).length)) + 2;
  const paragraphs = keys.map((key): Span[] => [
    [labelFor(key).padEnd(width), styled('cyan', 'bold')],
    [key.description],
  ]);
  return <Sheet {...props} title="Keys of the review" paragraphs={paragraphs} />;
}

/** Text in place of the diff. Any key that is not its own goes back. */
function Sheet(props: SheetProps & { title: string; paragraphs: Span[][]; action?: Binding }): ReactElement {
  const { review, title, paragraphs, action, onDone } = props;
  const { columns, rows } = usePageSize();
  const lines = prose(paragraphs, columns - 2);
  const scroll = useScroll(lines.length, rows - TITLE_ROWS);
  return (
    <ReviewFrame review={review} keys={[...scroll.keys, action, on(CANCEL, onDone, 'back')]} onOther={onDone}>
      <Box margin={1}>
        <Text bold>{fit(title, columns - 2)}</Text>
      </Box>
      <ScrollView marginX={1} scroll={scroll} items={lines} line={(line) => line} />
    </ReviewFrame>
  );
}
