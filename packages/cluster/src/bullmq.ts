export type { Connection } from './jobs/connect.js';
export { RemoteError } from './jobs/errors.js';
export { type Remote, type RemoteOptions, remote } from './jobs/remote.js';
export { type ServeOptions, type Serving, serve } from './jobs/serve.js';
export type { CollectOptions, ResumeOptions, RunStatus, StartedRun, StartOptions } from './jobs/started.js';
