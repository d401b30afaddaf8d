export { push } from './sync-and-push.tsx';
