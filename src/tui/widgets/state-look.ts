import { describeInterrupted, type SessionInfo, type SessionState } from '../../protocol/sessions.ts';
import { styled } from '../../terminal/cells/spans.ts';

export interface StateLook {
  /** Each state has its own, so that colour is never the only sign. */
  glyph: string;
  word: string;
  colour?: string;
}

const LOOKS: Partial<Record<SessionState, Partial<StateLook>>> = {
  setup: { glyph: '◌', colour: 'yellow' },
  'needs-input': { glyph: '!', word: 'needs you', colour: 'yellow' },
  running: { colour: 'green' },
  working: { colour: 'green' },
  idle: { glyph: '○' },
  stopped: { glyph: '■' },
  broken: { glyph: '?', colour: 'red' },
};

export const OFFLINE: StateLook = { glyph: '⊘', word: 'offline', colour: 'red' };

type Looked = Pick<SessionInfo, 'state' | 'exitCode' | 'unseen' | 'detail' | 'offline' | 'interrupted'>;

export function lookOf({ state, exitCode, unseen, detail, offline, interrupted }: Looked): StateLook {
  if (offline) return OFFLINE;
  if (interrupted) return { glyph: '‖', word: describeInterrupted(interrupted), colour: 'yellow' };
  if (state === 'exited')
    return { glyph: exitCode ? '✗' : '✓', word: `exited ${exitCode ?? 0}`, colour: exitCode ? 'red' : 'blue' };
  // An idle agent has a detail only when its turn failed.
  if (state === 'idle' && detail) return { glyph: '✗', word: 'failed', colour: 'red' };
  if (state === 'idle' && unseen) return { glyph: '◆', word: 'done', colour: 'magenta' };
  return { glyph: '●', word: state, ...LOOKS[state] };
}

export const ACCENT = 'cyan';
/** For a key, or a mark that leads the eye. */
export const ACCENTED = styled(ACCENT, 'bold');
