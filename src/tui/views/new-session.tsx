import { Box, Text } from 'ink';
import type { ReactElement, ReactNode } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import type { NewSessionForm } from '../dialogs/dialog.ts';
import { textIn, viewField } from '../dialogs/field.ts';
import { DialogFrame, FRAME_INSET, innerColumns, type Space } from './dialog-frame.tsx';
import type { Hint } from './key-hints.tsx';
import { ErrorText } from './messages.tsx';
import { ACCENT } from './state-look.ts';

const LABEL_COLUMNS = 10;
const MAX_ERROR_DETAILS = 5;

const promptRowsIn = ({ isTight }: Space): number => (isTight ? 1 : 3);
const gapIn = ({ isTight }: Space): number => (isTight ? 0 : 1);

export interface NewSessionProps {
  active: NewSessionForm['active'];
  /** Null while empty, when the field says what it is for. */
  promptLines: string[] | null;
  nameLine: string | null;
  agents: string[];
  agentIndex: number;
  from?: string;
  starting: boolean;
  error?: ErrorReport;
  space: Space;
}

/** What to draw for a form, and where in the dialog the terminal's own cursor belongs. */
export function presentForm(
  form: NewSessionForm,
  space: Space,
): { props: NewSessionProps; cursor?: { x: number; y: number } } {
  const { active, agents, agentIndex, error, isStarting = false } = form;
  const promptRows = promptRowsIn(space);
  const fieldColumns = innerColumns(space.columns) - LABEL_COLUMNS;
  const prompt = viewField(form.prompt, fieldColumns, promptRows);
  const name = viewField(form.name, fieldColumns, 1);
  const inField = { prompt: prompt.cursor, name: { x: name.cursor.x, y: promptRows + 1 }, agent: undefined }[active];
  return {
    props: {
      active,
      promptLines: textIn(form.prompt) ? prompt.lines : null,
      nameLine: textIn(form.name) ? name.lines.join('') : null,
      agents,
      agentIndex,
      from: form.from,
      starting: isStarting,
      error,
      space,
    },
    cursor:
      inField && !isStarting
        ? { x: FRAME_INSET.x + LABEL_COLUMNS + inField.x, y: FRAME_INSET.y + gapIn(space) + inField.y }
        : undefined,
  };
}

function Row({
  label,
  active,
  rows = 1,
  children,
}: {
  label: string;
  active: boolean;
  rows?: number;
  children: ReactNode;
}): ReactElement {
  return (
    <Box height={rows}>
      <Box width={LABEL_COLUMNS} flexShrink={0}>
        <Text bold={active} color={active ? ACCENT : undefined}>{`${active ? '›' : ' '} ${label}`}</Text>
      </Box>
      <Box flexDirection="column">{children}</Box>
    </Box>
  );
}

function Placeholder({ text }: { text: string }): ReactElement {
  return (
    <Text dimColor wrap="truncate">
      {text}
    </Text>
  );
}

export function NewSessionDialog({
  active,
  promptLines,
  nameLine,
  agents,
  agentIndex,
  from,
  starting,
  error,
  space,
}: NewSessionProps): ReactElement {
  const hints: Hint[] = starting
    ? [['Esc', 'carry on meanwhile']]
    : [
        ['Enter', 'start'],
        ['Tab', 'next'],
        active === 'agent' ? ['← →', 'choose'] : ['Ctrl+j', 'new line'],
        ['Esc', 'cancel'],
      ];
  return (
    <DialogFrame
      title={starting ? 'Starting…' : `New session${from ? ` from ${from}` : ''}`}
      columns={space.columns}
      hints={hints}
    >
      <Box flexDirection="column" marginY={gapIn(space)}>
        <Row label="Prompt" active={active === 'prompt'} rows={promptRowsIn(space)}>
          {promptLines ? <Text>{promptLines.join('\n')}</Text> : <Placeholder text="what it should do (optional)" />}
        </Row>
        <Row label="Agent" active={active === 'agent'}>
          <Text wrap="truncate">
            {agents.length > 1 ? '‹ ' : ''}
            <Text bold>{printable(agents[agentIndex] ?? '…')}</Text>
            {agents.length > 1 ? ' ›' : ''}
            <Text dimColor>{agents.length > 1 ? `  ${agentIndex + 1} of ${agents.length}` : ''}</Text>
          </Text>
        </Row>
        <Row label="Name" active={active === 'name'}>
          {nameLine ? <Text>{nameLine}</Text> : <Placeholder text="made from the prompt if left empty" />}
        </Row>
        {error && (
          <Box marginTop={gapIn(space)}>
            <ErrorText error={error} space={{ ...space, listRows: Math.min(space.listRows, MAX_ERROR_DETAILS) }} />
          </Box>
        )}
      </Box>
    </DialogFrame>
  );
}
