export { fingerprint, isAsSetupLeftIt } from './copies.ts';
