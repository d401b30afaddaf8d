export {
  describeCheck,
  describeRefusals,
  describeSeconds,
  describeSize,
  describeStatus,
  waitingTask,
} from '../task-reports.ts';
