export { endTrace } from './who-wrote.ts';
