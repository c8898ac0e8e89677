// npx tsx packages/examples/src/three-clients/main.ts
// It needs OPENAI_API_KEY and ANTHROPIC_API_KEY. For llama.cpp, also set OPENAI_BASE_URL and ANTHROPIC_BASE_URL.
import { startTelemetry } from 'spancast/otel';
import { ticketService } from './service.js';

startTelemetry({ serviceName: 'tickets' });
ticketService({}, 5000).listen(3000, '127.0.0.1', () => {
  console.log("Send a ticket: curl -d 'My parcel is late.' http://127.0.0.1:3000\nThen: npx spancast show");
});
