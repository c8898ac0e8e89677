// The link that answers a call from a recording, and records the calls that are made.

import { ConfigError } from '../errors/errors.js';
import type { ModelCall, NextModel, Progress } from '../model/call.js';
import { inputMessages, instructionParts } from '../model/message-content.js';
import { completeReply, type Reply } from '../model/model.js';
import { hasWording, intentOf } from '../model/wording.js';
import { ATTR } from '../telemetry/names.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import { canonical, digest, isFields } from '../values/json.js';
import type { Message } from '../values/message.js';
import { toText } from '../values/text.js';
import { ReplayMismatchError } from './errors.js';
import { type Fork, namesOf } from './fork.js';
import { checkHarmless } from './fork-link.js';
import type { Ending } from './format.js';
import { ANY_MODEL } from './player.js';
import { Place } from './recorded.js';
import { type Recorder, recorderOf } from './recorder.js';
import { attachmentsOf, shapeOfSchema, toolShapes } from './shapes.js';

function checkLive({ model, role }: ModelCall): void {
  if (model.name !== ANY_MODEL) return;
  throw new ConfigError(
    'MISSING_MODEL',
    `"${role}" is live, and so needs a server and a model. Set OPENAI_API_KEY or OPENAI_BASE_URL, and ` +
      'SPANCAST_MODEL, or pass { client, model }.',
  );
}

/** An instrumented client's call has its whole body here, in which a hosted tool may have its credentials. */
function paramsOf(params: ModelCall['params'], attachments: string | undefined): object | undefined {
  if (!params || Object.keys(params).length === 0) return undefined;
  const { tools, direct } = params;
  return {
    ...params,
    tools: tools && digest(canonical(tools)),
    // The digest of its input adds to the messages only what is not text, and `normalize` could not mask it.
    direct: isFields(direct) && !attachments ? { ...direct, input: undefined } : direct,
  };
}

/** What the call asks, without Spancast's wording and a library's way of writing a schema. It is a stored format. */
function intentOfCall(request: ModelCall): object {
  const { operation, temperature, maxTokens } = request;
  // It is filed under its first model, whichever one answers.
  const { model, params } = request.moved?.first ?? request;
  const messages = request.messages.map(intentOf);
  const attachments = attachmentsOf(messages);
  const instructions = instructionParts(messages);
  // The schema of a role that Spancast instructs is Spancast's wording too.
  const isOwnRole = request.messages.some((message) => message.role === 'system' && hasWording(message));
  return {
    operation,
    model: model.name,
    temperature,
    maxTokens,
    params: paramsOf(params, attachments),
    output: request.output && !isOwnRole ? shapeOfSchema(request.output.schema) : undefined,
    attachments,
    instructions: instructions.length > 0 ? instructions : undefined,
    messages: inputMessages(messages),
    tools: request.tools && toolShapes(request.tools.map((tool) => ({ ...tool, parameters: tool.input.schema }))),
  };
}

const plainTurn = (text: string): Message => ({ role: 'assistant', content: text });

function save(reply: Reply, { fallbacks }: Progress): object {
  const { role, content, ...more } = reply.message;
  const isPlain = role === 'assistant' && content === reply.text && JSON.stringify(more) === '{}';
  return { ...reply, message: isPlain ? undefined : reply.message, fallbacks };
}

function restore(result: unknown, progress: Progress): Reply {
  const { fallbacks, ...reply }: Reply & Pick<Progress, 'fallbacks'> = JSON.parse(JSON.stringify(result));
  progress.fallbacks = fallbacks;
  return { ...reply, message: reply.message ?? plainTurn(reply.text) };
}

function restream({ onText, outlet, progress }: ModelCall, { result, stream }: Ending): void {
  for (const event of stream?.events ?? []) outlet?.event(event);
  const text = stream?.text ?? (result as Reply | undefined)?.text ?? '';
  if (!onText || text === '') return;
  progress.delivered = true;
  let at = 0;
  // The last chunk takes what is left, since redaction may have changed the text's length.
  for (const length of [...(stream?.lengths.slice(0, -1) ?? []), text.length]) {
    if (at < text.length) onText(text.slice(at, at + length));
    at += length;
  }
}

declare module '../model/call.js' {
  interface Progress {
    /** @internal The call's place in the recording, which the next try takes over if this one fails. */
    place?: Place | undefined;
  }
}

function placeOf(call: ModelCall, recorder: Recorder): Place {
  const { scope } = call;
  // A recorded input and history have no credentials, and must give the same request.
  const request = withoutCredentials(intentOfCall(call));
  const names = namesOf(call);
  return new Place(recorder, { kind: 'model', scope, hash: digest(canonical(request)), request, names });
}

/** Takes a call that a fork's change is aimed at off the recording, and gives the reply that the change has for it. */
function replyOfFork({ aim }: ModelCall, place: Place, fork: Fork): Reply | undefined {
  const { instructions, model, output } = fork.change;
  // Those are part of the request.
  if (!aim || (instructions ?? model) !== undefined) return undefined;
  const callsTools = (place.recorded?.result as Reply | undefined)?.toolCalls.length;
  if (output !== undefined && aim === 'agent' && callsTools) return undefined;
  place.passOver();
  fork.hasLeft = true;
  return output === undefined ? undefined : completeReply({ text: toText(output) }, 'fork()');
}

export function recordedModelCall(call: ModelCall, next: NextModel): Promise<Reply> {
  const { scope } = call;
  const recorder = recorderOf(scope);
  if (scope.isReplay && recorder?.player?.mode !== 'replay') {
    const message =
      'The replay has reached work for another tenant, or detached work, which is a run with a recording of its own. ' +
      'Replay that run by itself, or keep it in this one.';
    throw new ReplayMismatchError(message, scope.path);
  }
  return recorder ? throughRecorder(call, next, recorder) : next(call);
}

async function throughRecorder(call: ModelCall, next: NextModel, recorder: Recorder): Promise<Reply> {
  const { progress } = call;
  progress.place ??= placeOf(call, recorder);
  const { place } = progress;
  const fork = recorder.player?.fork;
  const given = fork && replyOfFork(call, place, fork);
  const chunks: string[] = [];
  const { onText, takeBack } = call;
  const listen = (delta: string): void => {
    chunks.push(delta);
    onText?.(delta);
  };
  // Text that was taken back is no part of the reply that is asked for in its place.
  const forget = (): void => {
    chunks.length = 0;
    takeBack?.();
  };
  const reply = await place.fill<Reply>({
    span: call.span,
    onSpan: () => ({
      instructions: instructionParts(call.messages),
      messages: inputMessages(call.messages),
    }),
    perform() {
      if (given) {
        call.span.set({ [ATTR.source]: 'fork' });
        restream(call, { result: given });
        return Promise.resolve(given);
      }
      checkLive(call);
      if (fork) checkHarmless(call);
      return next(onText ? { ...call, onText: listen, takeBack: takeBack && forget } : call);
    },
    save: (reply) => save(reply, progress),
    restore: (result) => restore(result, progress),
    streamed(reply) {
      if (!reply && call.outlet?.sent.length) return { lengths: [], events: [...call.outlet.sent] };
      if (chunks.length === 0) return undefined;
      const text = chunks.join('');
      return { lengths: chunks.map(({ length }) => length), text: text === reply?.text ? undefined : text };
    },
    restream: (ending) => restream(call, ending),
    errorClasses: call.model.wire?.errorClasses,
  });
  progress.place = undefined;
  if (reply.toolCalls.length > 0) return reply;
  // A reply that was given up on is a failure to a resume, which would else fail in the same way for ever.
  call.onRejected.push((error) => {
    if (error === undefined) return;
    recorder.mark('rejected', [place.asked]);
    recorder.failedWith(error, place.asked);
  });
  return reply;
}
