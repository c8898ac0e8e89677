export { type Retention, retention } from './retention.js';
