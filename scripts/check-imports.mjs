// Checks the import order of docs/architecture.md.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';

const LAYERS = ['core', 'policy', 'prompts', 'model', 'ask', 'run', 'decorators', 'team', 'topologies', 'quality'];
const PACKAGES = { sdk: [], otel: ['sdk'], cli: ['sdk', 'otel'], cluster: ['sdk'], examples: [] };
const IMPORT = /(?:\bfrom\s+|\bimport\s*\(?\s*)'([^']+)'/g;
// Option checks, text helpers and wording give a topology no powers, so they need not be public.
const NAMED_IMPORT = /import\s+(?:type\s+)?\{([^}]*)\}\s+from\s+'\.\.\/(?!core\/(?:expect|text)\.js|prompts\/)[^']+'/g;

const layerOf = (file) => LAYERS.indexOf(file.split('/')[3]);

/** Why `file` may not import `specifier`, if it may not. */
export function importFault(file, specifier) {
  const from = file.split('/')[1];
  if (!specifier.startsWith('.')) {
    if (from === 'sdk' && specifier.startsWith('@opentelemetry/') && specifier !== '@opentelemetry/api') {
      return 'of OpenTelemetry, the sdk imports only the API';
    }
    return undefined;
  }
  const target = posix.join(posix.dirname(file), specifier);
  const to = target.split('/')[1];
  if (to !== from) return PACKAGES[from].includes(to) ? undefined : `${from} may not import from ${to}`;
  if (from !== 'sdk' || layerOf(file) < 0) return undefined;
  return layerOf(target) < 0 || layerOf(target) > layerOf(file) ? 'imports point down, never up' : undefined;
}

/** The names that a topology takes from lower layers and that `spancast` does not export. */
export function privateNames(source, index) {
  const exported = new Set(index.match(/\w+/g));
  return [...source.matchAll(NAMED_IMPORT)]
    .flatMap(([, names]) => names.split(',').map((name) => name.replace(/^\s*type\s/, '').match(/\w+/)?.[0]))
    .filter((name) => name && !exported.has(name));
}

function faults() {
  const read = (file) => readFileSync(`packages/sdk/src/${file}.ts`, 'utf8');
  const index = read('index').replace(/export \* from '(.+)\.js'/g, (_, file) => read(file));
  return Object.keys(PACKAGES)
    .map((name) => `packages/${name}/src`)
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((f) => `${folder}/${f.replaceAll('\\', '/')}`))
    .filter((file) => file.endsWith('.ts') && !file.endsWith('.test.ts'))
    .flatMap((file) => {
      const source = readFileSync(file, 'utf8');
      const found = [...source.matchAll(IMPORT)].flatMap(([, specifier]) => {
        const fault = importFault(file, specifier);
        return fault ? [`${file} imports ${specifier}: ${fault}`] : [];
      });
      const hidden = file.includes('/sdk/src/topologies/') ? privateNames(source, index) : [];
      return [...found, ...hidden.map((name) => `${file} imports ${name}: a topology uses only the public API`)];
    });
}

if (process.argv[1]?.endsWith('check-imports.mjs')) {
  const found = faults();
  for (const fault of found) console.error(fault);
  process.exitCode = found.length > 0 ? 1 : 0;
}
