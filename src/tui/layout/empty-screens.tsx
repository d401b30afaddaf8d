import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { MIN_TERMINAL } from '../../terminal/cells/geometry.ts';
import { type Hint, KeyHints } from '../widgets/key-hints.tsx';

export function Welcome({ prefix, hints }: { prefix: string; hints: Hint[] }): ReactElement {
  return (
    <Box flexDirection="column">
      <Text bold>No sessions yet.</Text>
      <Text> </Text>
      {hints.map(([key, meaning]) => (
        <KeyHints key={key} hints={[[`${prefix} ${key}`, ` ${meaning}`]]} />
      ))}
    </Box>
  );
}

export function TooSmall(): ReactElement {
  return (
    <Text>{`Too small. Spinney needs ${MIN_TERMINAL.columns}x${MIN_TERMINAL.rows}. Your sessions are still running.`}</Text>
  );
}
