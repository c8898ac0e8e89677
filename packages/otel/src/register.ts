// `node --import spancast/register app.js` starts telemetry from the environment alone, and meters every client.
import { instrument } from '../../sdk/src/index.js';
import { reportFault } from '../../sdk/src/internal.js';
import { startTelemetry } from './start.js';

try {
  instrument();
  startTelemetry();
} catch (error) {
  reportFault(error, 'spancast/register');
}
