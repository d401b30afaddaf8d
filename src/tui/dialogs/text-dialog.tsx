import { Box, Text } from 'ink';
import { type ReactElement, useState } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import { fit } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { DialogFrame, FAIR_FIELD_ROWS, useDialogSpace, useFieldSpace } from '../widgets/dialog-frame.tsx';
import { EDITOR_KEYS, edit, editLine, fieldWith, textIn } from '../widgets/editor/field.ts';
import { CANCEL, DONE, hintsOf, on } from '../widgets/keys.ts';
import { useModal } from '../widgets/modal-context.ts';
import { ACCENT } from '../widgets/state-look.ts';
import { MORE_COLUMNS, TextField } from '../widgets/text-field.tsx';
import { ErrorText } from './error.tsx';

/** Tells the field from the text around it. */
const POINTER = '› ';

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
  const box = { columns: columns - POINTER.length - MORE_COLUMNS, rows: isOneLine ? 1 : rows };
  const [field, setField] = useState(fieldWith(text));

  const finish = (): unknown => onDone(textIn(field));
  const [done, cancel] = [on(DONE, finish, verb), on(CANCEL, onCancel ?? finish)];
  const hints = hintsOf([done, !isOneLine && EDITOR_KEYS.newLine, EDITOR_KEYS.clear, onCancel && cancel]);
  const type = (input: Input): void => {
    const next = isOneLine ? editLine(field, input) : edit(field, input, box);
    setField(next);
    if (textIn(next) !== textIn(field)) onChange(textIn(next));
  };
  return (
    <DialogFrame title={title} keys={[done, cancel]} hints={hints} onOther={type}>
      {note && !isTight && <Text dimColor>{fit(note, columns)}</Text>}
      <Box flexDirection="column" marginY={gap} gap={gap}>
        <Box>
          <Text bold color={ACCENT}>
            {POINTER}
          </Text>
          <TextField field={field} box={box} minRows={FAIR_FIELD_ROWS} />
        </Box>
        {error && <ErrorText error={error} detailRows={0} />}
      </Box>
    </DialogFrame>
  );
}
