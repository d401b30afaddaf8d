export { hintsFor } from '../input/keymap.ts';
