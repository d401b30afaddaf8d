import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import { abridged, printable } from '../../base/text.ts';
import { CutLines, DialogFrame, useDialogSpace } from '../widgets/dialog-frame.tsx';
import type { Hint } from '../widgets/key-hints.tsx';
import { hintsOf, type Key, on } from '../widgets/keys.ts';
import { useModal } from '../widgets/modal-context.ts';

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
  const { listRows, gap } = useDialogSpace();
  const keys = [on(CLOSE, useModal().close)];
  return (
    <DialogFrame
      title={TITLES[error.code] ?? 'Not done'}
      colour="red"
      keys={keys}
      hints={[...offers, ...hintsOf(keys)]}
    >
      <Box marginY={gap}>
        <ErrorText error={error} detailRows={listRows} />
      </Box>
    </DialogFrame>
  );
}

export function errorView(error: ErrorReport, offers: Hint[] = []): ReactElement {
  return <ErrorDialog error={error} offers={offers} />;
}
