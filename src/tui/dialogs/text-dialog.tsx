import { Box, Text } from 'ink';
import { type ReactElement, useState } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import { type Span, styled } from '../../terminal/cells/spans.ts';
import { fit } from '../../terminal/cells/text.ts';
import { DialogFrame, useDialogSpace, useFieldSpace } from '../widgets/dialog-frame.tsx';
import { EDITOR_KEYS } from '../widgets/editor/field.ts';
import { type Field, fieldWith, textIn } from '../widgets/editor/state.ts';
import { CANCEL, DONE, hintsOf, on } from '../widgets/keys.ts';
import { useModal } from '../widgets/modal-context.ts';
import { ACCENT } from '../widgets/state-look.ts';
import { TextField } from '../widgets/text-field.tsx';
import { ErrorText } from './error.tsx';

/** Tells the field from the text around it. */
const POINTER: Span = ['› ', styled(ACCENT, 'bold')];

interface TextDialogProps {
  title: string;
  /** What the field holds at first. */
  text: string;
  /** What Enter does. */
  verb?: string;
  /** A dim line under the title. */
  note?: string;
  error?: ErrorReport;
  isOneLine?: boolean;
  /** Hears every change, so that closing the dialog loses nothing. */
  onChange(text: string): void;
  /** Neither of these closes the dialog. Without `onCancel`, Esc is as good as Enter. */
  onDone(text: string): unknown;
  onCancel?(): void;
}

/** One field. Open it as a `form`. */
export function TextDialog(props: TextDialogProps): ReactElement {
  const { title, text, verb, note, error, isOneLine, onChange, onDone, onCancel } = props;
  const { isTight } = useModal();
  const { columns } = useDialogSpace();
  const { rows, gap } = useFieldSpace(note ? 1 : 0, error !== undefined);
  const [field, setField] = useState(fieldWith(text));

  const finish = (): unknown => onDone(textIn(field));
  const [done, cancel] = [on(DONE, finish, verb), on(CANCEL, onCancel ?? finish)];
  const hints = hintsOf([done, !isOneLine && EDITOR_KEYS.newLine, EDITOR_KEYS.clear, onCancel && cancel]);
  const type = (next: Field): void => {
    setField(next);
    if (textIn(next) !== textIn(field)) onChange(textIn(next));
  };
  return (
    <DialogFrame title={title} keys={[done, cancel]} hints={hints}>
      {note && !isTight && <Text dimColor>{fit(note, columns)}</Text>}
      <Box flexDirection="column" marginY={gap} gap={gap}>
        <TextField field={field} columns={columns} rows={isOneLine ? undefined : rows} lead={POINTER} onChange={type} />
        {error && <ErrorText error={error} detailRows={0} />}
      </Box>
    </DialogFrame>
  );
}
