// npm run chat
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { startTelemetry } from 'spancast/otel';
import { chooseModel } from '../choose-model.js';
import { offlineModel } from './offline-model.js';
import { chatServer } from './server.js';

const OFFLINE = `offline. These are a few rules for English messages, not an LLM.
       For a real model, set OPENAI_API_KEY, DEEPSEEK_API_KEY or OPENAI_BASE_URL (SPANCAST_MODEL names the model).`;

async function main(): Promise<void> {
  const model = await chooseModel();
  startTelemetry({ serviceName: 'chat', store: true });
  const server = chatServer(model?.settings ?? { client: offlineModel().client, model: 'offline-rules' });
  await once(server.listen(Number(process.env.PORT ?? 0), '127.0.0.1'), 'listening');
  console.log(`Model: ${model?.label ?? OFFLINE}`);
  console.log(`Chat:  http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  console.log('Runs:  npx spancast list');
}

main().catch((error) => {
  console.error(String(error));
  process.exitCode = 1;
});
