export {
  HOST_METHODS,
  type HostEvents,
  type HostStatus,
  type OperationEvent,
  type PlainRemote,
} from '../methods/hosts.ts';
