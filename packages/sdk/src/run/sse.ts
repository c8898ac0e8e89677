export type { SseOptions } from './serve/protocol.js';
export type { NodeResponse } from './serve/sse.js';
