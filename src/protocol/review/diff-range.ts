export { DEFAULT_CONTEXT, MAX_CONTEXT, UNCOMMITTED } from '../review.ts';
