// A newcomer's first program. It prints its trace id.
import { Agent, ask, pipeline, Role, roles, run } from 'spancast';
import { startTelemetry } from 'spancast/otel';

@Agent({ name: 'desk' })
class Desk {
  @Role('You draft.')
  draft(topic: string): Promise<string> {
    return ask(topic);
  }

  @Role('You polish.')
  polish(text: string): Promise<string> {
    return ask(text);
  }
}

startTelemetry();
const { draft, polish } = roles(new Desk());
const { traceId } = await run(() => pipeline([draft, polish])('Tides'));
console.log(traceId);
