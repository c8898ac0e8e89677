import type { WorkerSettings } from '../protocol.js';

export const settings: WorkerSettings = JSON.parse(process.argv[2] ?? '');
