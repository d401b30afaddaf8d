export { protectEnvFiles } from './links.ts';
