export { type Arbiter, type Arbitration, arbitrate, type Position, positionsOf, vote } from './arbitration.js';
export { defineTopology, type OnExhausted, type Topology, type TopologyOptions } from './define.js';
export { type MemberInfo, memberInfo, memberList } from './members.js';
export type { ReviewOptions, SendOptions, Team } from './team.js';
export { together } from './together.js';
