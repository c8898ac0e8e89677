import { main } from './program.js';

main().then(console.log);
