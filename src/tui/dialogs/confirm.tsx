import { compact } from 'es-toolkit';
import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { abridged, printable } from '../../base/text.ts';
import type { Work } from '../../protocol/sessions/model.ts';
import { listWork, summariseWork } from '../../protocol/sessions/work.ts';
import { fit } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { isText } from '../../terminal/input/key-names.ts';
import { CutLines, DialogFrame, useDialogSpace } from '../widgets/dialog-frame.tsx';
import { type KeyTable, on } from '../widgets/keys.ts';
import { useModal } from '../widgets/modal-context.ts';
import { ACCENT } from '../widgets/state-look.ts';

const LABEL_COLUMNS = 15;

export const CONFIRM_KEYS = {
  yes: { keys: ['y', 'Y'], description: 'yes' },
  no: {
    keys: ['n', 'Esc', 'Ctrl+c'],
    description: 'no; so is any letter that the question does not list',
    hint: 'cancel',
  },
} satisfies KeyTable;

/** A choice that a key changes before the answer is given. */
export interface Option {
  key: string;
  label: string;
  value: string | boolean;
  onKey(): void;
}

export interface ConfirmProps {
  title: string;
  work?: Work;
  /** What it is about, where that is several things. */
  items?: string[];
  options?: (Option | false)[];
  text: string;
  warning?: string;
  verb: string;
  /** The dialog has closed by then. */
  onYes(): Promise<unknown>;
}

/** A question. Open it as a `confirm`, so that stray typing cannot answer it. */
export function Confirm({ title, work, items, text, warning, verb, onYes, ...props }: ConfirmProps): ReactElement {
  const { close } = useModal();
  const space = useDialogSpace();
  const { gap } = space;
  const options = compact(props.options ?? []);
  const listRows = space.listRows - (options.length > 0 ? options.length + 1 : 0);
  const sayYes = (): Promise<unknown> => {
    close();
    return onYes();
  };
  const keys = [
    ...options.map(({ key, label, onKey }) => on({ keys: [key], description: label }, onKey)),
    on(CONFIRM_KEYS.yes, sayYes, verb),
    on(CONFIRM_KEYS.no, close),
  ];
  // Any other letter is a no, so that a word with a y in it is not a yes. A paste is neither.
  const onOther = (input: Input): void => {
    if ('key' in input && isText(input.key)) close();
  };
  return (
    <DialogFrame title={title} keys={keys} onOther={onOther}>
      <Box flexDirection="column" marginY={gap} gap={gap}>
        {work &&
          (listRows < 2 ? (
            <Text>{printable(summariseWork(work))}</Text>
          ) : (
            <CutLines lines={listWork(work, listRows)} />
          ))}
        {items && (
          <CutLines
            lines={listRows < 2 ? [items.map((item) => item.split('  ')[0]).join(', ')] : abridged(items, listRows)}
          />
        )}
        <Box flexDirection="column">
          {warning && <Text color="yellow">{printable(warning)}</Text>}
          <Text>{printable(text)}</Text>
        </Box>
        {options.length > 0 && (
          <Box flexDirection="column">
            {options.map((option) => (
              <OptionRow key={option.key} option={option} columns={space.columns} />
            ))}
          </Box>
        )}
      </Box>
    </DialogFrame>
  );
}

function OptionRow({ option: { key, label, value }, columns }: { option: Option; columns: number }): ReactElement {
  const shown = typeof value === 'string' ? value : value ? 'yes' : 'no';
  return (
    <Text>
      <Text bold color={ACCENT}>
        {key}
      </Text>
      {` ${label.padEnd(LABEL_COLUMNS)}`}
      <Text bold>{fit(shown, columns - LABEL_COLUMNS - key.length - 1)}</Text>
    </Text>
  );
}
