import { placeOf } from '../../test/support/sandbox.ts';
import { spinney } from './spinney.ts';
import { tmux } from './tmux.ts';
import { zellij } from './zellij.ts';

/** Spinney comes first. */
export const MULTIPLEXERS = [spinney, tmux, ...(placeOf('zellij') ? [zellij] : [])];
