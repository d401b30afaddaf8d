import type { SessionInfo, SessionState } from '../../protocol/model.ts';

export interface StateLook {
  /** Each state has its own, so that colour is never the only sign. */
  glyph: string;
  word: string;
  colour?: string;
}

const LOOKS: Partial<Record<SessionState, Omit<StateLook, 'word'>>> = {
  setup: { glyph: '◌', colour: 'yellow' },
  'needs-input': { glyph: '!', colour: 'yellow' },
  running: { glyph: '●', colour: 'green' },
  stopped: { glyph: '■' },
  broken: { glyph: '?', colour: 'red' },
};

export function lookOf({ state, exitCode }: Pick<SessionInfo, 'state' | 'exitCode'>): StateLook {
  // A newer server may know more states than we do.
  if (state !== 'exited') return { glyph: '●', ...LOOKS[state], word: state === 'needs-input' ? 'needs you' : state };
  return { glyph: exitCode ? '✗' : '✓', word: `exited ${exitCode ?? 0}`, colour: exitCode ? 'red' : 'blue' };
}

export const ACCENT = 'cyan';
