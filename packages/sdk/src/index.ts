export { type Config, configure } from './core/config.js';
