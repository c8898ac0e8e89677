// A request as the code that words, sends and reads it sees it.

import type { Progress } from '../../model/call.js';
import type { ModelRequest } from '../../model/model.js';
import type { OpenSpan } from '../../telemetry/span.js';
import type { Server } from './server.js';

export interface WireSettings extends Pick<ModelRequest, 'temperature' | 'maxTokens' | 'params'> {
  readonly server: Server;
  readonly model: string;
  readonly api: 'chat' | 'responses' | undefined;
  readonly idleTimeoutMs?: number | undefined;
}

/** Enough to tell how a request is worded. */
export interface Asked {
  readonly settings: WireSettings;
  readonly request: ModelRequest;
}

export interface WireCall extends Asked {
  readonly onText: ModelRequest['onText'];
  readonly progress: Progress;
  /** Undefined where `generate` is called outside the chain. */
  readonly span: OpenSpan | undefined;
  readonly secrets: string[] | undefined;
}
