export { linkAgentSettings } from './links.ts';
