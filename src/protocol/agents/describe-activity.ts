export { type ActivityLine, describeActivity } from '../activity.ts';
