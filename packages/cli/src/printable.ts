export { escapeJson, oneLine, printable } from '../../traces/src/internal.js';
