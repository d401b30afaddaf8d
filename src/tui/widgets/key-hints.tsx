export { type Hint, hintsWithin, KeyHints } from './keys.tsx';
