export { countsOf, describeLeftOut, describeNoChanges, letterOf, titleOf } from './rows.ts';
