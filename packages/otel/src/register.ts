// `node --import spancast/register app.js` starts telemetry from the environment alone.
import { reportFault } from '../../sdk/src/internal.js';
import { startTelemetry } from './start.js';

try {
  startTelemetry();
} catch (error) {
  reportFault(error, 'spancast/register');
}
