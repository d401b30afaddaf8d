export { countCommits } from './commits.ts';
