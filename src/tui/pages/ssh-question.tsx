import { type ReactElement, useEffect, useState } from 'react';
import type { HostQuestion } from '../../client/client.ts';
import { BOLD, DIM, prose, type Span } from '../../terminal/cells/spans.ts';
import { graphemes } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { Lines } from '../widgets/cells.tsx';
import { editLine } from '../widgets/editor/field.ts';
import { EMPTY_FIELD, type Field, textIn } from '../widgets/editor/state.ts';
import { CANCEL, type KeyTable, on } from '../widgets/keys.ts';
import { useModal } from '../widgets/modal-context.ts';
import { Notice, PageFrame, usePageSize } from '../widgets/page-frame.tsx';
import { TextField } from '../widgets/text-field.tsx';

const LATER: Span = ['To log in later, press Enter in one of its panes, or start a session there.', DIM];

const KEYS = {
  logIn: { keys: ['Enter'], description: 'show the question', hint: 'log in' },
  dismiss: { keys: ['Esc'], description: 'not now', label: 'any other key', hint: 'not now' },
  answer: { keys: ['Enter'], description: 'answer it', hint: 'answer' },
  decline: { ...CANCEL, hint: 'not now' },
} satisfies KeyTable;

interface SshQuestionProps {
  question: HostQuestion;
  /** If it is not, the page at first shows nothing that invites a password. */
  isExpected: boolean;
  onAnswer(text: string): void;
  /** Takes a key that was meant for a pane. The page has closed by then. */
  onStrayKey(input: Input): void;
}

/** One of ssh's questions. */
export function SshQuestionPage({ question, isExpected, onAnswer, onStrayKey }: SshQuestionProps): ReactElement {
  const { host, text, isSecret, signal } = question;
  const { close } = useModal();
  const { columns, rows } = usePageSize();
  const [isAsking, setAsking] = useState(isExpected);
  const [field, setField] = useState(EMPTY_FIELD);
  useEffect(() => {
    signal.addEventListener('abort', close);
    return () => signal.removeEventListener('abort', close);
  }, [signal, close]);

  if (!isAsking) {
    const giveWay = (input: Input): void => {
      close();
      onStrayKey(input);
    };
    const keys = [on(KEYS.logIn, () => setAsking(true)), on(KEYS.dismiss, close)];
    return (
      <PageFrame label="ssh" title={host} keys={keys} onOther={giveWay}>
        <Notice paragraphs={[[`${host} needs you to log in.`, BOLD], '', LATER]} />
      </PageFrame>
    );
  }
  const answer = (): void => {
    onAnswer(textIn(field));
    close();
  };
  const paragraphs = ['', ...text.split(/\r?\n/), ''].map((line): Span[] => [[line]]);
  const asked = prose(paragraphs, columns - 2).slice(1 - rows);
  const keys = [on(KEYS.answer, answer), on(KEYS.decline, close)];
  return (
    <PageFrame label="ssh" title={host} keys={keys} onOther={(input) => setField(editLine(field, input))}>
      <Lines marginX={1} height={asked.length} lines={() => asked} />
      <TextField field={isSecret ? masked(field) : field} columns={columns} lead={[' > ', DIM]} hasCursor />
    </PageFrame>
  );
}

function masked({ before, after }: Field): Field {
  const dots = (text: string): string => '•'.repeat(graphemes(text).length);
  return { before: dots(before), after: dots(after) };
}
