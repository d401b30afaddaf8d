export {
  HOST_METHODS,
  type HostStatus,
  type OperationEvent,
  type PlainRemote,
} from '../methods/hosts.ts';
