export { replay } from '../../git/commits.ts';
