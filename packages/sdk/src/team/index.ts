export { isPause } from '../errors/errors.js';
export { type Guard, GuardError, type GuardVerdict } from '../run/guard.js';
export { priority, vote, weighted } from './arbiters.js';
export {
  type Arbiter,
  type ArbitrateOptions,
  type Arbitration,
  arbitrate,
  type Position,
  positionsOf,
  type Ruling,
} from './arbitration.js';
export { defineTopology, type OnExhausted, type Topology, type TopologyOptions } from './define.js';
export { DeadlockError, type Failure, HandoffLoopError, IncompleteError } from './errors.js';
export { judge } from './judge.js';
export { type MemberInfo, memberInfo, memberList } from './members.js';
export type { ReadyRoleOptions } from './ready-role.js';
export type { Checkpoint, ReviewOptions, SendOptions, Team } from './team.js';
export { type TogetherOptions, together } from './together.js';
