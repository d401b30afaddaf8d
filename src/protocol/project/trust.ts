export { asksAboutCode, RUNS_AS_YOU } from '../describe-results.ts';
