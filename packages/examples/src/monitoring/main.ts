// A support desk under steady made-up traffic, to fill the dashboard and to set off a budget's alerts.
// Its model is a script, not an LLM, so it needs no key. Stop it with Ctrl+C.
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, ask, Budget, configure, memoryBudgets, Role, reviewed, roles, run, type Verdict } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { type Answer, fails, type ScriptedRequest, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';

const PLANS: Record<string, number> = { trial: 0.01, acme: 20, globex: 20 };

const plan = new Budget({
  name: 'plan',
  usd: (tenant) => PLANS[tenant] ?? 0.01,
  period: 'month',
  perTenant: true,
  // Each start of this demonstration begins at 0. A real plan takes folderBudgets() or redisBudgets(redis).
  store: memoryBudgets(),
  onAlert: ({ tenant, threshold, spent, limit }) => {
    console.log(`${tenant} has reached ${threshold * 100}% of its plan: $${spent.toFixed(4)} of $${limit}`);
  },
});

@Agent({ name: 'writer', model: 'large', maxTokens: 200 })
class Writer {
  @Role('You answer support tickets.')
  answer(ticket: string): Promise<string> {
    return ask.stream(ticket).result;
  }
}

@Agent({ name: 'editor', model: 'small', maxTokens: 100 })
class Editor {
  @Role('You check that an answer settles its ticket.')
  review(answer: string): Promise<Verdict> {
    return ask(answer, { output: z.object({ passed: z.boolean() }) });
  }
}

let requests = 0;

function standIn({ model }: ScriptedRequest): Answer {
  requests += 1;
  const delayMs = 20 + ((requests * 37) % 120);
  if (requests % 11 === 0) return fails(503, { delayMs });
  if (model === 'small') return says({ passed: requests % 5 !== 0 }, { delayMs });
  return says('We have looked at your order, and it will be with you tomorrow. '.repeat(3), { delayMs });
}

const telemetry = startTelemetry({ serviceName: 'support-desk', prometheus: true, store: false });
configure({
  client: scriptedModel(standIn).client,
  prices: { large: { input: 3, output: 15 }, small: { input: 0.3, output: 1.2 } },
  retry: { baseDelayMs: 50 },
});

const desk = reviewed({
  worker: roles(new Writer()).answer,
  reviewer: roles(new Editor()).review,
  budget: plan,
  onExhausted: () => 'A person will answer you soon.',
});

console.log(`Metrics are at ${await telemetry.metricsUrl}`);
for (let ticket = 1; ; ticket++) {
  const tickets = Object.keys(PLANS).map((tenant) =>
    run(() => desk(`Where is order ${ticket}?`), { name: 'ticket', tenant }).catch((error) => {
      console.error(String(error));
    }),
  );
  await Promise.all([...tickets, sleep(250)]);
}
