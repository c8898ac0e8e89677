// Prints what loading each entry point, in both forms, has started or registered.
import { createHook } from 'node:async_hooks';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';

const LASTING = /Timeout|Immediate|TCP|UDP|GETADDRINFO|PROCESS|SIGNAL|WORKER|FSEVENT/;
const listeners = () => process.eventNames().map((name) => `${String(name)} ${process.listenerCount(name)}`);
const [listenersBefore, filesBefore] = [listeners(), readdirSync('.')];
const started = [];
const hook = createHook({ init: (_id, type) => LASTING.test(type) && started.push(type) }).enable();

for (const entry of ['spancast', 'spancast/otel', 'spancast/testing']) {
  await import(entry);
  createRequire(import.meta.url)(entry);
}

hook.disable();
const registered = Object.keys(globalThis[Symbol.for('opentelemetry.js.api.1')] ?? {});
const added = listeners().filter((listener) => !listenersBefore.includes(listener));
const files = readdirSync('.').filter((file) => !filesBefore.includes(file));
console.log(JSON.stringify({ started, registered, listeners: added, files }));
