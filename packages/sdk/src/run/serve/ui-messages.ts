// Reads what `useChat` posts. All of it is the browser's word.
import { SpancastError } from '../../errors/errors.js';
import { expectFlag, expectKnown } from '../../errors/expect.js';
import { type FromBrowser, fromBrowser } from '../../scope/browser.js';
import { type Attachment, attachment, nameOf } from '../../values/attachments.js';
import { type Fields, fieldsOf, isFields, listOf, stringOf } from '../../values/json.js';
import type { Message, Part } from '../../values/message.js';
import { shorten } from '../../values/text.js';
import { finishTurn, type WaitingTurn } from './late.js';
import { type Files, invalidSeal, type Sealed, type Secret, secretsOf, unseal } from './seal.js';

const OWNER = 'fromUiMessages()';
const MAX_REASON_LENGTH = 1000;
const RANDOM_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;

export interface UiMessagesOptions {
  /**
   * Opens the seals that `sendTo` has put on the answers, and seals the next. It has at least 16 characters, and is the same
   * on all servers. While you change it, give a list: the first seals, and each opens.
   */
  secret?: Secret | undefined;
  /** `false` refuses a message with files, and makes `input` a string. */
  files?: boolean;
}

/** A turn's input, and the options of its run. */
export interface UiTurn<Input = string | Part[]> {
  /** The last message of the user's: its text, or content parts if it has files. */
  readonly input: Input;
  /** Left out when the run is resumed, which has its own. */
  readonly history?: Message[];
  readonly resume?: string;
  readonly approvals?: Record<string, { approved: boolean; by: string; reason?: string }>;
}

/** A message of the user's, and the answer to it. */
interface Exchange {
  readonly asked: Fields;
  answer?: Fields;
}

const refusal = (why: string): SpancastError => new SpancastError('INVALID_MESSAGES', `${OWNER}: ${why}`);

const carriedIn = (answer: Fields | undefined): Fields => fieldsOf(fieldsOf(answer?.metadata).spancast);

function textOf(message: Fields | undefined): string {
  const stands = (part: Fields): boolean =>
    part.type === 'text' && !fieldsOf(fieldsOf(part.providerMetadata).spancast).withdrawn;
  const texts = listOf(message?.parts).flatMap((part) => (stands(part) ? stringOf(part.text) : []));
  return texts.filter((text) => text.trim()).join('\n\n');
}

function fileOf({ url, mediaType, filename }: Fields): Attachment {
  // A link would have the model's server fetch whatever the browser names.
  if (!/^data:[^,]*;base64,/.test(stringOf(url)))
    throw refusal('a file must be sent as a base64 data: URL, not as a link.');
  try {
    return attachment(stringOf(url), stringOf(mediaType), stringOf(filename) || undefined);
  } catch {
    throw refusal('a file is empty or damaged, or has no media type.');
  }
}

const filesIn = ({ parts }: Fields): Attachment[] =>
  listOf(parts).flatMap((part) => (part.type === 'file' ? fileOf(part) : []));

const byName = (files: readonly Attachment[]): Files => new Map(files.map((file) => [nameOf(file) as string, file]));

function contentOf(text: string, files: readonly Attachment[]): string | Part[] {
  return files.length === 0 ? text : [...(text ? [{ type: 'text' as const, text }] : []), ...files];
}

function exchangesIn(messages: unknown): Exchange[] {
  if (!Array.isArray(messages)) throw refusal("give it the `messages` of useChat's request, which are a list.");
  const exchanges: Exchange[] = [];
  for (const message of messages.filter(isFields)) {
    const last = exchanges.at(-1);
    if (message.role === 'user') exchanges.push({ asked: message });
    else if (message.role === 'assistant' && last) last.answer ??= message;
  }
  return exchanges;
}

/** A message that got no answer is left out: a guard may have refused it. */
function plainTurns({ asked, answer }: Exchange, mayHaveFiles: boolean): Message[] {
  const text = textOf(answer);
  if (!text) return [];
  const { said } = carriedIn(answer);
  const isKept = (file: Attachment): boolean => !isFields(said) || [said.files].flat().includes(nameOf(file));
  const files = mayHaveFiles ? filesIn(asked).filter(isKept) : [];
  const content = contentOf(isFields(said) ? stringOf(said.text) : textOf(asked), files);
  return content
    ? [
        { role: 'user', content },
        { role: 'assistant', content: text },
      ]
    : [];
}

/** The browser may leave turns out, as when the user edits one. It may not add, repeat or reorder any. */
function openSeals(exchanges: readonly Exchange[], secrets: readonly string[]): (Sealed | undefined)[] {
  let before: Sealed | undefined;
  return exchanges.map(({ asked, answer }) => {
    const { seal } = carriedIn(answer);
    if (typeof seal !== 'string') return undefined;
    const sealed = unseal(seal, secrets, () => byName(filesIn(asked)));
    if (before && before.chat !== sealed.chat) throw invalidSeal('they are of two conversations');
    if (before && before.turn >= sealed.turn) throw invalidSeal('a turn is repeated or out of order');
    before = sealed;
    return sealed;
  });
}

/** Finishes each turn whose end a later seal has, and gives those that may still wait. */
function stillWaiting(seals: readonly (Sealed | undefined)[]): WaitingTurn[] {
  const ends = new Map(seals.flatMap((sealed) => sealed?.late ?? []).map((end) => [end.turn, end]));
  return seals.flatMap((sealed) => {
    if (!sealed?.wait) return [];
    const { wait, turn, messages } = sealed;
    const end = ends.get(turn);
    if (end) finishTurn(messages, end);
    return end ? [] : [{ ...wait, turn, messages }];
  });
}

function answersIn({ parts }: Fields): { part: string; id: string; approved: boolean; reason?: string }[] {
  return listOf(parts).flatMap(({ state, toolCallId, approval }) => {
    const { id, approved, reason } = fieldsOf(approval);
    if (state !== 'approval-responded' || typeof id !== 'string' || typeof approved !== 'boolean') return [];
    const why = shorten(stringOf(reason), MAX_REASON_LENGTH);
    return { part: stringOf(toolCallId), id, approved, ...(why && { reason: why }) };
  });
}

/**
 * Reads the `messages` that `useChat` posts: `const { input, ...turn } = fromUiMessages(messages, { secret })`. Give `turn` to
 * `run.stream`, and serve that with `protocol: 'ai-sdk'`.
 *
 * - With a `secret`, the history is what this server sealed: the turns as their guard left them, the tools' results,
 *   and who has the conversation. A turn with no seal is left out. A seal counts only for the tenant and the
 *   `conversationId` that it was made for, and a run for others throws `INVALID_SEAL`. So does this, for one that was
 *   changed, repeated or out of order. The browser may leave turns out, and cannot read a seal, which is in the
 *   answer's `metadata`.
 * - With a `secret`, a turn that stopped for an approval and was finished elsewhere, as by your staff, gets its answer and its
 *   tools' results from the recording when the next turn runs. That turn's message begins with the answer.
 * - With none, the history is the text and the files of the answered turns, and each turn begins at `start`. The browser can
 *   then write its own history, which no guard sees.
 * - A system turn, a tool's result and an agent's name are never taken from it.
 * - An answer to an approval resumes the run that waits for it in this tenant's store, which else fails with
 *   `APPROVAL_NOT_REQUESTED`. The first answer stands. A run with a `runId` of your own needs a `secret` for that. Its `reason`
 *   passes the run's guards as a message does. It is dropped if one refuses it, fails, or guards something other than text.
 *
 * What is no such request throws `INVALID_MESSAGES`. Answer both errors with status 400.
 *
 * In the page:
 *
 * - With `include: ['approvals']` the user approves a tool's call, by `addToolApprovalResponse`. Set
 *   `sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses`, and the answer goes on in the same
 *   message.
 * - Leave `'approvals'` out where your staff approve. Until that run has ended, a turn is told that the call may be waiting or done,
 *   so give the agent a tool that looks it up.
 * - Hide a text part that has `providerMetadata.spancast.withdrawn`. It was taken back, as when a reply breaks off.
 * - `stop()` cancels the run. The seal has each effect from its start, so the next turn knows of it.
 */
export function fromUiMessages(messages: unknown, options: UiMessagesOptions & { files: false }): UiTurn<string>;
export function fromUiMessages(messages: unknown, options?: UiMessagesOptions): UiTurn;
export function fromUiMessages(messages: unknown, options: UiMessagesOptions = {}): UiTurn {
  expectKnown(OWNER, options, ['secret', 'files']);
  const { files: mayHaveFiles = true } = options;
  expectFlag(OWNER, 'files', mayHaveFiles);
  const secrets = secretsOf(options.secret, OWNER);
  const exchanges = exchangesIn(messages);
  const { asked = {}, answer } = exchanges.at(-1) ?? {};
  const files = filesIn(asked);
  if (files.length > 0 && !mayHaveFiles) throw refusal('this chat takes no files.');
  const input = contentOf(textOf(asked), files);
  if (input === '') throw refusal("there is no message of the user's, or its last is empty.");

  const seals = secrets.length > 0 ? openSeals(exchanges, secrets) : undefined;
  const answers = answer ? answersIn(answer) : [];
  const parts = new Map(answers.map(({ id, part }) => [id, part]));
  const place = seals?.findLast(Boolean);
  // A resumed run has the history that it began with.
  const waiting = seals && !answer ? stillWaiting(seals) : [];
  const late = answer ? seals?.at(-1)?.late : undefined;
  const browser: FromBrowser = { input, secrets, place, answers: parts, waiting, late };
  const noted = <T extends object>(object: T): T => {
    fromBrowser.set(object, browser);
    return object;
  };
  if (!answer) {
    const turns =
      seals?.flatMap((sealed) => sealed?.messages ?? []) ?? exchanges.flatMap((one) => plainTurns(one, mayHaveFiles));
    return { input, history: noted(turns.map(noted)) };
  }
  // Knowing its id is all that ties a browser to an unsealed run, so that must be one that nobody can guess.
  const resume = seals ? seals.at(-1)?.runId : RANDOM_ID.exec(stringOf(carriedIn(answer).runId))?.[0];
  if (answers.length === 0) throw refusal("the last message is neither the user's nor an answer to an approval.");
  if (resume === undefined)
    throw refusal('it answers an approval that it was not sent. A run with its own runId needs a secret.');
  const approvals = answers.map(({ id, part: _part, ...given }) => [id, noted({ ...given, by: 'browser' })]);
  return { input, resume, approvals: noted(Object.fromEntries(approvals)) };
}
