// A run's events under their own names, for an `EventSource`.
import { MAX_DELAY_MS } from '../../errors/expect.js';
import { toJson } from '../../values/text.js';
import { type Extra, type Protocol, type ServedEvent, type SseOptions, type SseSource, toolData } from './protocol.js';

/** An `EventSource` that is left open connects again, which would start the run again. This puts that off for weeks. */
const OPENING = `retry: ${MAX_DELAY_MS}\n\n`;

// JSON has no line breaks, so no text can end its event or forge another.
const frame = (name: string, data: object): string => `event: ${name}\ndata: ${toJson(data)}\n\n`;

/** An event as the browser gets it, if at all. */
function frameOf<Output>(event: ServedEvent<Output>, include: readonly Extra[]): string {
  const { type: _type, ...data } = event;
  const ifIncluded = (extra: Extra, name: string): string => (include.includes(extra) ? frame(name, data) : '');
  switch (event.type) {
    case 'text':
      return event.final ? frame('text', { delta: event.delta }) : ifIncluded('drafts', 'draft');
    case 'reset':
      return event.final ? frame('reset', {}) : ifIncluded('drafts', 'draft-reset');
    case 'step':
      return ifIncluded('steps', 'step');
    case 'tool':
      if (event.use && include.includes('tool-data')) return frame('tool', { ...data, ...toolData(event.use) });
      return ifIncluded('tools', 'tool');
    case 'approval': {
      // Whose run it is, only the server may say.
      const request = { ...event.request, tenant: undefined, conversationId: undefined };
      return include.includes('approvals') ? frame('approval', { ...data, request }) : '';
    }
    case 'done': {
      const { output, agent, traceId, degraded, usage } = event;
      return frame('done', { output, agent, traceId, degraded, usage: include.includes('usage') ? usage : undefined });
    }
  }
}

export function plainEvents<Output>({ traceId }: SseSource<Output>, options: SseOptions<Output>): Protocol<Output> {
  return {
    opening: OPENING,
    event: (event) => frameOf(event, options.include ?? []),
    failed: (_error, message) => frame('failed', { traceId, message }),
  };
}
