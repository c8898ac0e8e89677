// What an application would trace each client with otherwise. None of these budgets, prices or records a call.
import { aiSdkCall, anthropicCall, openaiCall } from './clients.mjs';
import { startOpenTelemetry } from './tracing.mjs';

const clients = {
  openai: async () => openaiCall({ wrap: (await import('@langfuse/openai')).observeOpenAI }),
  anthropic: () => anthropicCall(),
  async aiSdk() {
    const { OpenTelemetry } = await import('@ai-sdk/otel');
    (await import('ai')).registerTelemetry(new OpenTelemetry());
    return aiSdkCall();
  },
};

export async function create(mode) {
  await startOpenTelemetry(mode);
  return { clients };
}
