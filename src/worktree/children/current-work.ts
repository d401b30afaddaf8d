export { commitCurrentWork, type Parent } from './parent.ts';
