// What the other packages take from this one. It is no part of the public API.

export { refusalStatus } from './export/encoding.js';
export { otlpTransport } from './export/transport.js';
export { toPlan } from './options.js';
export type { SdkSpan } from './processor.js';
