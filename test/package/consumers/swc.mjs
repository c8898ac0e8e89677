// Compiles the program with swc: node swc.mjs <commonjs|es6> <legacy|standard>
import { mkdirSync, writeFileSync } from 'node:fs';
import { transformFileSync } from '@swc/core';

const [type, dialect] = process.argv.slice(2);
const transform =
  dialect === 'legacy' ? { legacyDecorator: true, decoratorMetadata: true } : { decoratorVersion: '2022-03' };
const jsc = { parser: { syntax: 'typescript', decorators: true }, target: 'es2022', transform };
mkdirSync('out');
for (const name of ['main', 'program']) {
  writeFileSync(`out/${name}.js`, transformFileSync(`${name}.ts`, { jsc, module: { type } }).code);
}
