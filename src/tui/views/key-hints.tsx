import { Text } from 'ink';
import type { ReactElement } from 'react';
import { ACCENT } from './state-look.ts';

export type Hint = [key: string, meaning: string];

export function KeyHints({ hints }: { hints: Hint[] }): ReactElement {
  return (
    <Text wrap="truncate">
      {hints.map(([key, meaning], index) => (
        <Text key={key}>
          {index > 0 && '  '}
          <Text bold color={ACCENT}>
            {key}
          </Text>{' '}
          {meaning}
        </Text>
      ))}
    </Text>
  );
}
