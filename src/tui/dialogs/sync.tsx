export { sync } from './sync-and-push.tsx';
