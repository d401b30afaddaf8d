export { NESTED_REPOSITORY } from './snapshot.ts';
