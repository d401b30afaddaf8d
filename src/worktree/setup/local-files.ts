export { isEnvFile, toolConfigsAt } from './copies.ts';
