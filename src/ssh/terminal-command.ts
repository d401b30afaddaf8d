export { inTerminalOn } from './ssh.ts';
