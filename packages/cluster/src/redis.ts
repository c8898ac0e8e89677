export type { RedisClient } from './client.js';
export { type RedisBudgetsOptions, redisBudgets } from './stores/budgets.js';
export { type RedisRecordingsOptions, redisRecordings } from './stores/recordings.js';
