export { inheritanceOf, parentAmong } from './parent.ts';
