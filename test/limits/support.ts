import { configure } from 'spancast';
import { serveModel } from '../support/http-model.js';

export async function serve(t, handler) {
  const server = await serveModel(handler);
  t.after(() => server.close());
  configure(server.settings);
  return server;
}
