export { StateTracker } from '../state.ts';
