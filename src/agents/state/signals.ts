export { readScreen, type StateReading } from '../state.ts';
