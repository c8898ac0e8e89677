import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { expectText } from '../../../sdk/src/internal.js';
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

export const isServer = (from: string): boolean => /^https?:\/\//i.test(from);

/**
 * The traces in a store's folder, in a file of OTLP JSON or Jaeger JSON, or at the URL of Jaeger or Tempo.
 * The default is the local store: `SPANCAST_DIR`, else `.spancast`.
 */
export function openTraces(from?: string, options: ServerOptions = {}): TraceSource {
  expectText('openTraces()', 'from', from);
  if (from === undefined) return storeSource(storeDir());
  if (isServer(from)) return serverSource(from, options);
  return isFolder(from) ? storeSource(resolve(from)) : fileSource(from);
}
