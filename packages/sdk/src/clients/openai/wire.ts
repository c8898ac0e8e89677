// The last link: words the request for its server, sends it, and words it anew when the server refuses the wording.
import { ModelError } from '../../errors/errors.js';
import type { Reply } from '../../model/model.js';
import { throwIfAborted } from '../../scope/signals.js';
import { ATTR, EVENT } from '../../telemetry/names.js';
import { ChatReader } from './chat-reply.js';
import { chatBody } from './chat-request.js';
import { exchange } from './exchange.js';
import { dialectFor, type Lesson, lessonFrom, remember } from './lessons.js';
import type { Dialect } from './providers.js';
import { ResponsesReader } from './responses-reply.js';
import { responsesBody } from './responses-request.js';
import type { WireCall } from './wire-call.js';

const WIRES = {
  chat: { path: '/chat/completions', bodyOf: chatBody, Reader: ChatReader },
  responses: { path: '/responses', bodyOf: responsesBody, Reader: ResponsesReader },
};

/** No lesson applies twice, so this bound only guards against two that undo each other. */
const MAX_LESSONS = 8;

function sendIn(dialect: Dialect, call: WireCall, lessons: readonly Lesson[]): Promise<Reply> {
  throwIfAborted(call.request.signal);
  const { path, bodyOf, Reader } = WIRES[dialect.api];
  const body = bodyOf(call, dialect);
  for (const field of dialect.omit) delete body[field];
  // Only a reply shows that the lessons were the right ones.
  const learn = (reply: Reply): Reply => {
    remember(call, lessons);
    return reply;
  };
  return exchange(call, path, body, new Reader(call)).then(lessons.length > 0 ? learn : undefined, (error) => {
    const refused = error instanceof ModelError && !call.progress.billable && lessons.length < MAX_LESSONS;
    const lesson = refused && lessonFrom({ error, body, dialect, call });
    if (!lesson) throw error;
    call.span?.event(EVENT.requestAdapted, { [ATTR.adaptation]: lesson.name });
    return sendIn({ ...dialect, ...lesson.change }, call, [...lessons, lesson]);
  });
}

export function sendRequest(call: WireCall): Promise<Reply> {
  return sendIn(dialectFor(call), call, []);
}
