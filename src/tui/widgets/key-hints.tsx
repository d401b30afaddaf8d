import { isEqual } from 'es-toolkit';
import { Text } from 'ink';
import { memo, type ReactElement } from 'react';
import { widthOf } from '../../terminal/cells/text.ts';
import { ACCENT } from './state-look.ts';

export type Hint = [key: string, meaning: string];

/** Drops whole hints from the end, but for the last `kept`: the way out, or the way to all the others. */
export function hintsWithin(hints: Hint[], columns: number, kept = 1): Hint[] {
  const fits = widthOf(hints.map((hint) => hint.join(' ')).join('  ')) <= columns;
  return fits || hints.length <= kept ? hints : hintsWithin(hints.toSpliced(-kept - 1, 1), columns, kept);
}

function HintLine({ hints }: { hints: Hint[] }): ReactElement {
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

/** It is most of a page's components, and few keys change it. */
export const KeyHints = memo(HintLine, isEqual);
