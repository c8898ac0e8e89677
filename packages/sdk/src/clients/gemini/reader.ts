import type { FinishReason } from '../../model/model.js';
import type { Billed } from '../../scope/usage.js';
import { type Fields, fieldsOf, listOf, stringOf } from '../../values/json.js';
import { BlockReader, countOf } from '../blocks/reader.js';
import { ReplyFault } from '../wire/failure.js';
import { finishOf } from './finish.js';

const audioIn = (details: unknown): number | undefined =>
  countOf(listOf(details).find(({ modality }) => modality === 'AUDIO')?.tokenCount) || undefined;

/** Gemini counts thinking, and what its own tools add to the prompt, apart. */
export function geminiUsage(usage: Fields): Billed {
  const thoughts = countOf(usage.thoughtsTokenCount);
  return {
    inputTokens: countOf(usage.promptTokenCount) + countOf(usage.toolUsePromptTokenCount),
    outputTokens: countOf(usage.candidatesTokenCount) + thoughts,
    cacheReadTokens: countOf(usage.cachedContentTokenCount) || undefined,
    reasoningTokens: thoughts || undefined,
    audioInputTokens: audioIn(usage.promptTokensDetails),
    audioOutputTokens: audioIn(usage.candidatesTokensDetails),
  };
}

/** Reads `generateContent`. A stream's chunks have the shape of a whole reply. */
export class GeminiReader extends BlockReader {
  #usage: Fields = {};

  // A stream that was not asked for as events comes as one list.
  whole(response: unknown): void {
    const chunks = listOf([response].flat());
    for (const chunk of chunks) this.chunk(chunk);
    if (!this.finish && !chunks.some(({ candidates }) => candidates)) throw ReplyFault.unreadable(response);
    this.#close(this.finish ?? 'stop');
  }

  chunk(chunk: unknown): void {
    const { error, candidates, usageMetadata, promptFeedback, modelVersion, responseId } = fieldsOf(chunk);
    if (error) throw ReplyFault.reported(chunk);
    this.note('id', responseId);
    this.note('model', modelVersion);
    this.#usage = { ...this.#usage, ...fieldsOf(usageMetadata) };
    const { content, finishReason } = fieldsOf(listOf(candidates).find(({ index }) => !index));
    for (const part of listOf(fieldsOf(content).parts)) {
      this.blocks.push(part);
      this.heard(part.text, !part.thought);
    }
    const blocked = fieldsOf(promptFeedback).blockReason ? 'content_filter' : this.finish;
    const finish = finishReason ? finishOf(stringOf(finishReason)) : blocked;
    if (finish) this.#close(finish);
  }

  // The usage counts only from here on: that of earlier chunks is not the whole.
  #close(finish: FinishReason): void {
    this.finish = finish;
    this.context.progress.usage = geminiUsage(this.#usage);
  }
}
