// biome-ignore lint/suspicious/noExplicitAny: parsed JSON, which the tests compare as a whole
export type SseEvent = [name: string, data: any];

/** The named events of a response, as a browser would split them. Leaving the loop closes the connection. */
export async function* sseEvents(response: Response): AsyncGenerator<SseEvent> {
  let rest = '';
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const blocks = (rest + text).split('\n\n');
    rest = blocks.pop() ?? '';
    for (const block of blocks) {
      const [, name, data] = /^event: (.*)\ndata: (.*)$/.exec(block) ?? [];
      if (name && data) yield [name, JSON.parse(data)];
    }
  }
}

export async function readSse(response: Response): Promise<SseEvent[]> {
  const events: SseEvent[] = [];
  for await (const event of sseEvents(response)) events.push(event);
  return events;
}
