export { flag, prompt, scrollback, session, size, text } from './methods/declare.ts';
