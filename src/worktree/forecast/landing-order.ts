export { landingOrder } from './forecaster.ts';
