import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import { abridged, printable } from '../../base/text.ts';
import { CutLines, DialogFrame, useDialog } from '../widgets/frames.tsx';
import { type Hint, hintsOf, type Key, on } from '../widgets/keys.tsx';

const TITLES: Record<string, string> = { conflict: 'Conflict', 'check-failed': 'Check failed' };
const CLOSE: Key = { keys: ['Enter', 'Esc'], description: 'close it', hint: 'close' };

/** With fewer than two `detailRows`, the details share one line. */
export function ErrorText({ error, detailRows }: { error: ErrorReport; detailRows: number }): ReactElement {
  const { message, details = [], hint } = error;
  const shown = detailRows > 1 ? abridged(details, detailRows) : [details.join(', ')];
  return (
    <Box flexDirection="column">
      <Text color="red">{printable(message)}</Text>
      {details.length > 0 && <CutLines lines={shown.map((line) => `  ${line}`)} />}
      <Text>{printable(hint)}</Text>
    </Box>
  );
}

function ErrorDialog({ error, offers }: { error: ErrorReport; offers: Hint[] }): ReactElement {
  const { close, listRows } = useDialog();
  const keys = [on(CLOSE, close)];
  const hints = [...offers, ...hintsOf(keys)];
  return (
    <DialogFrame title={TITLES[error.code] ?? 'Not done'} colour="red" keys={keys} hints={hints}>
      <ErrorText error={error} detailRows={listRows} />
    </DialogFrame>
  );
}

export function errorView(error: ErrorReport, offers: Hint[] = []): ReactElement {
  return <ErrorDialog error={error} offers={offers} />;
}
