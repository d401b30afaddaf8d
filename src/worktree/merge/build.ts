export { type BuildOptions, type BuiltMerge, buildLanding } from './land.ts';
