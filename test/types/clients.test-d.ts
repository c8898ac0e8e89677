import { anthropic } from '@ai-sdk/anthropic';
import { google } from '@ai-sdk/google';
import Anthropic from '@anthropic-ai/sdk';
import { generateText, wrapLanguageModel } from 'ai';
import { expectTypeOf } from 'expect-type';
import { AzureOpenAI, OpenAI } from 'openai';
import { Agent, ask, configure, instrument, Role } from 'spancast';

const claude = anthropic('claude-sonnet-4-5');

expectTypeOf(instrument(new OpenAI())).toEqualTypeOf<OpenAI>();
expectTypeOf(instrument(new AzureOpenAI())).toEqualTypeOf<AzureOpenAI>();
expectTypeOf(instrument(new Anthropic())).toEqualTypeOf<Anthropic>();
expectTypeOf(instrument(claude)).toEqualTypeOf<typeof claude>();
expectTypeOf(instrument()).toEqualTypeOf<() => void>();
new Anthropic({ fetch: instrument(fetch) });
new OpenAI({ fetch: instrument((input, init) => fetch(input, init)) });
generateText({ model: instrument(wrapLanguageModel({ model: claude, middleware: [] })), prompt: 'Hi' });
// @ts-expect-error a provider is no model
instrument(anthropic);
// @ts-expect-error nor is one for embeddings
instrument(google.embedding('gemini-embedding-001'));

configure({ model: claude, fallback: [{ model: google('gemini-2.5-flash') }] });

@Agent({ model: claude })
export class Support {
  @Role({ instructions: 'Answer.', model: google('gemini-2.5-flash') })
  answer(question: string): Promise<string> {
    return ask(question, { model: claude });
  }
}
