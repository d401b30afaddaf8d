export { describeAsOne, describeMergeOf, describeUncommitted, subjectOf } from './commit-work.ts';
