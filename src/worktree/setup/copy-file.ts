export { canPlace } from './copies.ts';
