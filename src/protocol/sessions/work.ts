export { describeOtherBranches, hasWork, listWork, summariseWork } from '../sessions.ts';
