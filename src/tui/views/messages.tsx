import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import { abridged, printable } from '../../base/text.ts';
import type { Confirmation } from '../dialogs/dialog.ts';
import { fit } from '../text.ts';
import { DialogFrame, innerColumns } from './dialog-frame.tsx';

/** Each is cut to the width, where a sentence would wrap. */
function List({ lines, columns }: { lines: string[]; columns: number }): ReactElement {
  return <Text>{lines.map((line) => (line.startsWith(' ') ? fit(line, columns) : printable(line))).join('\n')}</Text>;
}

export function ConfirmDialog({
  title,
  lines,
  note,
  verb,
  columns,
}: Omit<Confirmation, 'kind' | 'onYes'> & { columns: number }): ReactElement {
  return (
    <DialogFrame
      title={title}
      columns={columns}
      hints={[
        ['y', verb],
        ['n', 'cancel'],
      ]}
    >
      <Box flexDirection="column" marginY={1}>
        <List lines={lines} columns={innerColumns(columns)} />
        {note && <Text color="yellow">{note}</Text>}
      </Box>
    </DialogFrame>
  );
}

export interface ErrorProps {
  error: ErrorReport;
  maxDetails: number;
  columns: number;
}

export function ErrorText({ error: { message, details = [], hint }, maxDetails, columns }: ErrorProps): ReactElement {
  return (
    <Box flexDirection="column">
      <Text color="red">{printable(message)}</Text>
      {details.length > 0 && (
        <Text>
          {abridged(details, Math.max(1, maxDetails))
            .map((line) => fit(`  ${line}`, columns))
            .join('\n')}
        </Text>
      )}
      <Text>{printable(hint)}</Text>
    </Box>
  );
}

export function ErrorDialog({ error, maxDetails, columns }: ErrorProps): ReactElement {
  return (
    <DialogFrame
      title={error.code === 'conflict' ? 'Conflict' : 'Not done'}
      colour="red"
      columns={columns}
      hints={[['Enter', 'close']]}
    >
      <Box marginY={1}>
        <ErrorText error={error} maxDetails={maxDetails} columns={innerColumns(columns)} />
      </Box>
    </DialogFrame>
  );
}
