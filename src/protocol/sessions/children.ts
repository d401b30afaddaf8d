export { isCollection } from '../describe-results.ts';
export type { CollectResult } from '../methods/landing.ts';
export { hasFinished, type Progress } from '../sessions.ts';
