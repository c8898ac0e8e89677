#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { main } from './program.js';

// A reader such as `head` may close the pipe before all is written.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

// Left alone, V8 lets the heap grow to four times what is in use while a large file is read.
if (!process.versions.bun) setFlagsFromString('--heap-growing-percent=10');

await main(process.argv);
