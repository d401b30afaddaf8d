import { Text } from 'ink';
import type { ReactElement } from 'react';
import { printable } from '../../base/text.ts';
import { DialogFrame, useDialog } from '../widgets/frames.tsx';
import { type Key, on } from '../widgets/keys.tsx';

const CLOSE: Key = { keys: ['Enter', 'Esc', 'n', 'Ctrl+c'], description: 'close it', hint: 'close' };

/** Takes the place of a dialog that can no longer be answered, and the keys that were meant for it. Open it as a `confirm`. */
export function NoticeDialog({ title, text }: { title: string; text: string }): ReactElement {
  const { close } = useDialog();
  return (
    <DialogFrame title={title} keys={[on(CLOSE, close)]}>
      <Text>{printable(text)}</Text>
    </DialogFrame>
  );
}
