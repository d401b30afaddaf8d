import { type ReactElement, useState } from 'react';
import { type ErrorReport, reportOf } from '../../base/errors.ts';
import type { Span } from '../../terminal/cells/spans.ts';
import { EDITOR_KEYS, type Field, textIn } from '../widgets/editor/field.ts';
import { DialogFrame, useDialog } from '../widgets/frames.tsx';
import { CANCEL, DONE, hintsOf, on } from '../widgets/keys.tsx';
import { ACCENTED } from '../widgets/state-look.ts';
import { TextField, useFieldSpace } from '../widgets/text-field.tsx';
import { ErrorText } from './error.tsx';

/** Tells the field from the text around it. */
const POINTER: Span = ['› ', ACCENTED];

interface TextDialogProps {
  title: string;
  /** What the field holds at first. */
  text: string;
  /** Where in it the cursor starts, if not at the end. */
  cursor?: number;
  /** What Enter does. Without it, Esc is as good as Enter. */
  verb?: string;
  note?: string;
  isOneLine?: boolean;
  /** Hears every change, so that closing the dialog loses nothing. */
  onChange?(text: string): void;
  /** The dialog stays until `close` is called. If this fails before then, it shows why until the text changes. */
  onDone(text: string, close: () => void): unknown;
}

/** One field. Open it as a `form`. */
export function TextDialog(props: TextDialogProps): ReactElement {
  const { title, text, cursor = text.length, verb, note, isOneLine, onChange, onDone } = props;
  const { close, isOpen, columns } = useDialog();
  const [field, setField] = useState<Field>({ before: text.slice(0, cursor), after: text.slice(cursor) });
  const [error, setError] = useState<ErrorReport>();
  const { rows, gap } = useFieldSpace(note ? 1 : 0, error !== undefined);

  const finish = async (): Promise<void> => {
    try {
      await onDone(textIn(field), close);
    } catch (thrown) {
      if (!isOpen()) throw thrown;
      setError(reportOf(thrown));
    }
  };
  const type = (next: Field): void => {
    setField(next);
    if (textIn(next) === textIn(field)) return;
    setError(undefined);
    onChange?.(textIn(next));
  };
  const [done, cancel] = [on(DONE, finish, verb), on(CANCEL, verb ? close : finish)];
  const hints = hintsOf([done, !isOneLine && EDITOR_KEYS.newLine, EDITOR_KEYS.clear, !!verb && cancel]);
  return (
    <DialogFrame title={title} note={note} gap={gap} keys={[done, cancel]} hints={hints}>
      <TextField field={field} columns={columns} rows={isOneLine ? undefined : rows} lead={POINTER} onChange={type} />
      {error && <ErrorText error={error} detailRows={0} />}
    </DialogFrame>
  );
}
