export { type Clash, describeClash, describeStep, type Forecast } from '../review.ts';
