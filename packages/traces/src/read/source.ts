import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { expectText } from '../../../sdk/src/internal.js';
import { CATALOG } from '../query/catalog.js';
import { storeDir } from '../store/layout.js';
import { fileSource } from './file-source.js';
import type { TraceSource } from './model.js';
import { type ServerOptions, serverSource } from './server-source.js';
import { storeSource } from './store-source.js';

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    // Reading it as a file gives the reason.
    return false;
  }
}

export const isStore = (source: TraceSource): boolean => CATALOG in source;

export const isServer = (from: string): boolean => /^https?:\/\//i.test(from);

/**
 * The traces in a store's folder, in a file, or at the URL of Jaeger or Tempo. The default is the local store:
 * `SPANCAST_DIR`, else `.spancast`.
 *
 * A file is OTLP JSON, OTLP JSON lines or Jaeger JSON: pretty-printed or not, gzipped or not, in UTF-8, UTF-16 or
 * Windows-1252. A damaged line loses only itself, and the first 20 give a warning. A file or a server's answer may have
 * 500 MB unpacked. A large file is read in parts, and must not be replaced while its traces are in use.
 *
 * A URL is that of the query API, or of a trace in Jaeger's UI. Jaeger 1 and 2 are read, through `/api/v3` where the
 * older API is gone. A login in it is sent as basic authentication. A whole id finds any trace, and a prefix one of 100
 * recent ones (in Jaeger, of each service). Where a backend has turned Spancast's or the GenAI conventions' numbers,
 * booleans and lists into text, they get their types back.
 */
export function openTraces(from?: string, options: ServerOptions = {}): TraceSource {
  expectText('openTraces()', 'from', from);
  if (from === undefined) return storeSource(storeDir());
  if (isServer(from)) return serverSource(from, options);
  return isFolder(from) ? storeSource(resolve(from)) : fileSource(from);
}
