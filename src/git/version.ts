export { requireNewEnough } from './git.ts';
