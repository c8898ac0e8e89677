// A `Model` of Spancast's own: one that reports its progress, and words its errors itself.
import type { ModelCall } from '../../model/call.js';
import { newProgress } from '../../model/call.js';
import type { Model, ModelRequest, Reply } from '../../model/model.js';
import { rejecting } from '../../scope/follow.js';
import { dialectFor, remember } from './lessons.js';
import { rowOf } from './providers.js';
import type { Server } from './server.js';
import type { Asked, WireCall, WireSettings } from './wire-call.js';

export interface WireSpec {
  readonly server: Server;
  readonly name: string;
  readonly api?: WireSettings['api'];
  /** Default: the one that the table has for the server. */
  readonly provider?: string | undefined;
  send(call: WireCall): Promise<Reply>;
  named?(name: string): Model | undefined;
}

export function wireModel({ server, name, api, provider, send, named }: WireSpec): Model {
  function asked(request: ModelRequest): Asked {
    const { temperature, maxTokens, params, settings } = request as Partial<ModelCall>;
    const idleTimeoutMs = settings?.idleTimeoutMs;
    return { request, settings: { server, model: name, api, temperature, maxTokens, params, idleTimeoutMs } };
  }
  function generate(request: ModelRequest): Promise<Reply> {
    const { span, scope, progress = newProgress() } = request as Partial<ModelCall>;
    const { settings } = asked(request);
    const call = { request, settings, onText: request.onText, progress, span, secrets: scope?.run?.secrets };
    return rejecting(() => send(call));
  }
  return {
    name,
    provider: provider ?? rowOf(server).name,
    baseURL: server.baseURL,
    generate,
    wire: {
      generate,
      named,
      source: server,
      keys: server.keys,
      account: server.account,
      traits: (request) => dialectFor(asked(request)),
      learnMaxOutput: (request, maxOutput) => remember(asked(request), [{ name: 'max_output', change: { maxOutput } }]),
      errorClasses: server.errorClasses,
    },
  };
}
