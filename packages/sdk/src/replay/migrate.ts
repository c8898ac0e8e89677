// Brings a recording of an earlier version to today's as it is read. Its `origin` tells which calls the run must make.
import { withoutCredentials } from '../telemetry/secrets.js';
import { groupBy } from '../values/collections.js';
import { canonical, digest, type Fields, isFields, listOf } from '../values/json.js';
import { withBytesNamed } from './bytes-v1.js';
import { checkRecording } from './check.js';
import { hasAnswer, type RecordedCall, type Recording, VERSION } from './format.js';
import { shapeOfSchema, toolShapes } from './shapes.js';
import { addedInstructions, dataOfBriefed, dataOfToolAnswer, dataOfTurn, type Reading } from './wording-v1.js';

const BOTH = [true, false];

/** `parts` with each text changed, and without those that come to nothing. */
function withTexts(parts: unknown, change: (text: string) => string): Fields[] {
  return listOf(parts)
    .map((part) => (typeof part.content === 'string' ? { ...part, content: change(part.content) } : part))
    .filter(({ content }) => content !== '');
}

/** What the request of version 1 may have meant, the likeliest first. */
function intentsOf(request: Fields, historyLength: number, fromTools: ReadonlySet<unknown>): Fields[] {
  const isOwnRole = listOf(request.instructions).some(({ content }) => addedInstructions(`${content}`) !== undefined);
  const instructions = withTexts(request.instructions, (text) => addedInstructions(text) ?? text);
  const messages = listOf(request.messages);
  const literal = {
    ...request,
    output: request.output && !isOwnRole ? shapeOfSchema(request.output) : undefined,
    instructions: instructions.length > 0 ? instructions : undefined,
    tools: request.tools && toolShapes(listOf(request.tools)),
  };
  // Spancast worded nothing of an instrumented client's own call.
  if (isFields(request.params) && request.params.direct) return [literal];
  const lastTurn = messages.findLastIndex(({ role }) => role === 'user');
  const answered = (part: Fields): Fields =>
    typeof part.response === 'string' ? { ...part, response: dataOfToolAnswer(part.response, fromTools) } : part;
  const read = (reading: Reading, from = 0): Fields => ({
    ...literal,
    messages: messages
      .map((message, index) => {
        if (index < lastTurn) return message;
        if (index > lastTurn) return { ...message, parts: listOf(message.parts).map(answered) };
        return { ...message, parts: withTexts(message.parts, (text) => dataOfTurn(text, reading, isOwnRole)) };
      })
      .slice(from),
  });
  const readings = BOTH.flatMap((ownValues) =>
    BOTH.flatMap((input) => BOTH.map((goal) => ({ goal, input, ownValues }))),
  );
  // A run inside another was given that one's goal and history.
  const nested = read({ goal: false, input: true, ownValues: true }, Math.min(historyLength, Math.max(0, lastTurn)));
  const moved = BOTH.map((ownValues) => read({ goal: 'moved', input: true, ownValues }));
  const intents = [...readings.map((reading) => read(reading)), nested, ...moved];
  return [...intents, ...intents.flatMap(withBytesNamed), literal];
}

/** Any text was a goal then, a document too. */
function remoteIntentsOf(request: Fields): Fields[] {
  const readings: Fields[] = [JSON.parse(canonical(request, dataOfBriefed)), request];
  const moved = ({ goal, brief, ...rest }: Fields): Fields => {
    if (!isFields(brief) || brief.underReview === undefined) return { ...rest, brief, goal: false };
    return { ...rest, goal: false, brief: { ...brief, task: [brief.task, goal].filter(Boolean).join('\n\n') } };
  };
  return [...readings, ...readings.map((reading) => ({ ...reading, goal: false })), ...readings.map(moved)];
}

/** Calls that differed only in wording are now equal, and are counted in the order in which they ended. */
function recount(calls: readonly RecordedCall[], before: readonly RecordedCall[]): RecordedCall[] {
  const groups = groupBy(calls.entries(), ([, { kind, hash, path }]) => `${kind} ${hash} ${path}`);
  const counted = [...calls];
  for (const group of groups.values()) {
    if (new Set(group.map(([index]) => before[index]?.hash)).size === 1) continue;
    for (const [n, [index, call]] of group.entries()) counted[index] = { ...call, n };
  }
  return counted;
}

function fromVersion1(recording: Recording): Recording {
  const { calls, history = [] } = recording;
  const fromTools = new Set(
    calls.map(({ result, error }) => {
      if (error) return error.summary === undefined && `Error: ${error.message}`;
      return isFields(result) && result.value;
    }),
  );
  const migrated = calls.map((call): RecordedCall => {
    // It did not say which tools have effects, so any may.
    if (call.kind === 'tool') return hasAnswer(call) ? { ...call, effect: {} } : call;
    if (call.kind === 'approval' || !isFields(call.request)) return call;
    const isRemote = call.kind === 'remote';
    const intents = isRemote ? remoteIntentsOf(call.request) : intentsOf(call.request, history.length, fromTools);
    const effect = isRemote && isFields(call.result) && call.result.hadSideEffect === true && { effect: {} };
    const forms = [...new Set(intents.map((form) => canonical(withoutCredentials(form))))];
    const [request, ...also] = forms.map((json) => JSON.parse(json));
    return { ...call, ...effect, hash: digest(forms[0] as string), request, ...(also.length > 0 && { also }) };
  });
  return { ...recording, version: VERSION, origin: 1, calls: recount(migrated, calls) };
}

/** `value` as a recording of today's version. It refuses what is foreign, newer or damaged; `what` names it then. */
export function openRecording(value: unknown, what: string): Recording {
  const recording = checkRecording(value, what);
  return recording.version === 1 ? fromVersion1(recording) : recording;
}
