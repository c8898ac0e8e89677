export { escapeJson, oneLine, printable } from '../../sdk/src/internal.js';
