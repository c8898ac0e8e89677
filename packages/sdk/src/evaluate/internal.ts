// What the other packages take from this folder.

export { findMember } from './find-member.js';
export { evaluateWith } from './suite/evaluate.js';
export { type Graded, type Tries, type TriesOptions, tryChange } from './tries.js';
