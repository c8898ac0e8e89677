import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { GoogleGenAI } from '@google/genai';
import { OpenAI } from 'openai';
import { serveModel } from '../support/http-model.js';
import { API_KEY as apiKey, event } from '../support/wire-server.js';

/** A server whose every reply is `answer`'s, as one event where a stream is asked for, and the clients for it. */
export async function serveJson(t, answer: (url: string) => object) {
  const seen: { url: string; text: string }[] = [];
  const { baseURL, close } = await serveModel((text, response, { url = '' }) => {
    seen.push({ url, text });
    const streams = url.includes(':stream') || text.includes('"stream":true');
    response.writeHead(200, { 'content-type': streams ? 'text/event-stream' : 'application/json' });
    response.end(streams ? event(answer(url)) : JSON.stringify(answer(url)));
  });
  t.after(close);
  const httpOptions = { baseUrl: new URL(baseURL).origin };
  return {
    seen,
    baseURL,
    genai: new GoogleGenAI({ apiKey, httpOptions }),
    vertex: new GoogleGenAI({ vertexai: true, apiKey, httpOptions }),
    google: createGoogleGenerativeAI({ apiKey, baseURL }),
    openai: new OpenAI({ apiKey, baseURL }),
  };
}
