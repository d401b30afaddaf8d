import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { MIN_TERMINAL } from '../layout.ts';
import { KeyHints } from './key-hints.tsx';

export function Welcome({ prefix }: { prefix: string }): ReactElement {
  return (
    <Box flexDirection="column">
      <Text bold>No sessions yet.</Text>
      <Text> </Text>
      <KeyHints hints={[[`${prefix} n`, ' an agent in a new worktree']]} />
      <KeyHints hints={[[`${prefix} c`, ' a shell in this checkout']]} />
      <KeyHints hints={[[`${prefix} ?`, ' all keys']]} />
      <KeyHints hints={[[`${prefix} d`, ' leave']]} />
    </Box>
  );
}

export function TooSmall(): ReactElement {
  return (
    <Text>{`Too small. Spinney needs ${MIN_TERMINAL.columns}x${MIN_TERMINAL.rows}. Your sessions are still running.`}</Text>
  );
}
