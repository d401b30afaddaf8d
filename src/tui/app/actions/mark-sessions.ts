export { markedSessions } from './sessions.tsx';
