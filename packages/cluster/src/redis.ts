export type { RedisClient } from './client.js';
export { type RedisBudgetsOptions, redisBudgets } from './stores/budgets.js';
export { type RedisRateLimitsOptions, redisRateLimits } from './stores/rates.js';
export { type RedisRecordingsOptions, redisRecordings } from './stores/recordings.js';
