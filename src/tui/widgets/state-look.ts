import { describeInterrupted, hasEnded, type SessionInfo, type SessionState } from '../../protocol/sessions.ts';
import type { Style } from '../../terminal/cells/sgr.ts';
import { type Colour, DIM, styled } from '../../terminal/cells/spans.ts';

export interface StateLook {
  /** Each state has its own, so that colour is never the only sign. */
  glyph: string;
  word: string;
  colour?: Colour;
}

const LOOKS: Partial<Record<SessionState, Partial<StateLook>>> = {
  queued: { glyph: '⋯' },
  setup: { glyph: '◌', colour: 'yellow' },
  'needs-input': { glyph: '!', word: 'needs you', colour: 'yellow' },
  running: { colour: 'green' },
  working: { colour: 'green' },
  idle: { glyph: '○' },
  stopped: { glyph: '■' },
  broken: { glyph: '?', colour: 'red' },
};

const FULLNESS = { high: 75, critical: 90 };

export const OFFLINE: StateLook = { glyph: '⊘', word: 'offline', colour: 'red' };

type Looked = Pick<
  SessionInfo,
  'state' | 'exitCode' | 'unseen' | 'detail' | 'offline' | 'interrupted' | 'usage' | 'queued'
>;

export function lookOf({ state, exitCode, unseen, detail, offline, interrupted, usage, queued }: Looked): StateLook {
  if (offline) return OFFLINE;
  if (queued?.isPaused) return { glyph: '‖', word: 'paused', colour: 'yellow' };
  if (queued?.isStuck) return { glyph: '!', word: 'stuck', colour: 'yellow' };
  if (interrupted) return { glyph: '‖', word: describeInterrupted(interrupted), colour: 'yellow' };
  if (state === 'exited')
    return { glyph: exitCode ? '✗' : '✓', word: `exited ${exitCode ?? 0}`, colour: exitCode ? 'red' : 'blue' };
  if (usage?.limit && !hasEnded(state)) return { glyph: '◷', word: 'at limit', colour: 'red' };
  // An idle agent has a detail only when its turn failed.
  if (state === 'idle' && detail) return { glyph: '✗', word: 'failed', colour: 'red' };
  if (state === 'idle' && unseen) return { glyph: '◆', word: 'done', colour: 'magenta' };
  return { glyph: '●', word: state, ...LOOKS[state] };
}

/** For how full a context window or a quota is. */
export function fullnessStyle(percent: number): Style {
  if (percent < FULLNESS.high) return DIM;
  return styled(percent < FULLNESS.critical ? 'yellow' : 'red');
}

export const ACCENT = 'cyan';
/** For a key, or a mark that leads the eye. */
export const ACCENTED = styled(ACCENT, 'bold');
