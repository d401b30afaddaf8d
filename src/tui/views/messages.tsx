import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import { abridged, printable } from '../../base/text.ts';
import { listWork, summariseWork } from '../../protocol/work.ts';
import type { Confirmation } from '../dialogs/dialog.ts';
import { fit } from '../text.ts';
import { DialogFrame, innerColumns, type Space } from './dialog-frame.tsx';

/** Each line is cut to the width, where a sentence would wrap. */
function List({ lines, space }: { lines: string[]; space: Space }): ReactElement {
  return <Text>{lines.map((line) => fit(line, innerColumns(space.columns))).join('\n')}</Text>;
}

export function ConfirmDialog({
  title,
  work,
  text,
  warning,
  verb,
  space,
}: Omit<Confirmation, 'kind' | 'onYes'> & { space: Space }): ReactElement {
  const gap = space.isTight ? 0 : 1;
  return (
    <DialogFrame
      title={title}
      columns={space.columns}
      hints={[
        ['y', verb],
        ['n', 'cancel'],
      ]}
    >
      <Box flexDirection="column" marginY={gap}>
        {work && (
          <Box marginBottom={gap}>
            {space.isTight ? (
              <Text>{printable(summariseWork(work))}</Text>
            ) : (
              <List lines={listWork(work, space.listRows)} space={space} />
            )}
          </Box>
        )}
        {warning && <Text color="yellow">{warning}</Text>}
        <Text>{printable(text)}</Text>
      </Box>
    </DialogFrame>
  );
}

export interface ErrorProps {
  error: ErrorReport;
  space: Space;
}

export function ErrorText({ error: { message, details = [], hint }, space }: ErrorProps): ReactElement {
  const shown = space.listRows > 1 ? abridged(details, space.listRows) : [details.join(', ')];
  return (
    <Box flexDirection="column">
      <Text color="red">{printable(message)}</Text>
      {details.length > 0 && <List lines={shown.map((line) => `  ${line}`)} space={space} />}
      <Text>{printable(hint)}</Text>
    </Box>
  );
}

export function ErrorDialog({ error, space }: ErrorProps): ReactElement {
  const title = error.code === 'conflict' ? 'Conflict' : 'Not done';
  return (
    <DialogFrame title={title} colour="red" columns={space.columns} hints={[['Enter', 'close']]}>
      <Box marginY={space.isTight ? 0 : 1}>
        <ErrorText error={error} space={space} />
      </Box>
    </DialogFrame>
  );
}
