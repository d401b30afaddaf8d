export { candidateNames, numbered, requireValidName, sameName } from './placement.ts';
