export { startOnHost } from './profiles.ts';
