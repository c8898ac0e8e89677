import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { conda, run } from './install.js';
import { type LiveModel, MODEL, weights } from './model.js';
import { HOST, startServer } from './process.js';

/** Small, so that a prompt past it is quick to read. */
export const OLLAMA_CONTEXT = 512;

/** Serves the small model of `startModel` from Ollama, on a port that does not give it away. */
export async function startOllama(): Promise<LiveModel> {
  const program = join(await conda('ollama=0.24.0=cpu*'), 'ollama');
  const Modelfile = [
    `FROM ${await weights()}`,
    `PARAMETER num_thread ${Math.min(8, Math.max(1, availableParallelism() - 1))}`,
    readFileSync(new URL('ollama.Modelfile', import.meta.url), 'utf8'),
  ].join('\n');
  let [home, env] = ['', {}];
  const { url, log, stop } = await startServer({
    program,
    files: { Modelfile },
    args: () => ['serve'],
    env({ main }, folder) {
      const settings = { OLLAMA_HOST: `${HOST}:${main}`, OLLAMA_CONTEXT_LENGTH: `${OLLAMA_CONTEXT}` };
      [home, env] = [
        folder,
        { ...settings, HOME: folder, OLLAMA_MODELS: join(folder, 'models'), OLLAMA_NO_CLOUD: '1' },
      ];
      return env;
    },
    ready: '/api/version',
  });
  const ollama = (...args: string[]): Promise<string> =>
    run(program, args, { cwd: home, env: { ...process.env, ...env } });
  await ollama('create', MODEL);
  // The model runs in a process of its own, which would outlive a server that is killed.
  async function unloadAndStop(): Promise<void> {
    await ollama('stop', MODEL);
    while ((await ollama('ps')).includes(MODEL)) await sleep(100);
    await stop();
  }
  return { url, baseURL: `${url}/v1`, model: MODEL, apiKey: 'none', log, stop: unloadAndStop };
}
