// Holds the layout of docs/architecture.md: boundaries between packages, the order of the sdk's folders, and no cycle.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';

const FEATURES = ['budget', 'replay', 'limits', 'clients'];
/** The sdk's folders, lowest first. A file imports from its own folder and from those before it. */
const LAYERS = [
  ...['errors', 'values', 'scope', 'telemetry', 'model'],
  ...FEATURES,
  ...['prompts', 'output', 'ask', 'run', 'agents', 'team', 'topologies', 'evaluate', 'mcp', 'testing'],
];
const PACKAGES = {
  sdk: [],
  traces: ['sdk'],
  otel: ['sdk', 'traces'],
  studio: ['sdk', 'traces'],
  cli: ['sdk', 'traces', 'otel', 'studio'],
  cluster: ['sdk'],
  examples: [],
};
const ENTRY = /^packages\/\w+\/src\/(index|internal)\.ts$/;
const IMPORT = /(?:\bfrom\s+|\bimport\s*\(?\s*)'([^']+)'/g;
// Option checks, text helpers and wording give a topology no powers, so they need not be public.
const NAMED_IMPORT =
  /import\s+(?:type\s+)?\{([^}]*)\}\s+from\s+'\.\.\/(?!errors\/(?:expect|message)|values\/|model\/wording|prompts\/)[^']+'/g;

const folderOf = (file) => file.split('/')[3];
const targetOf = (file, specifier) => posix.join(posix.dirname(file), specifier).replace(/\.js$/, '.ts');

function sdkFault(file, target) {
  const [from, to] = [folderOf(file), folderOf(target)];
  if (ENTRY.test(file) || from === to) return undefined;
  if (!LAYERS.includes(from) || !LAYERS.includes(to)) return 'it is no folder of LAYERS in scripts/check-imports.mjs';
  if (LAYERS.indexOf(to) > LAYERS.indexOf(from)) return 'imports point down, never up';
  // Forks and evaluations are made of recordings, and run the application's own clients.
  const mayNameFeatures =
    file.endsWith('/run/chain.ts') || from === 'testing' || (from === 'evaluate' && ['replay', 'clients'].includes(to));
  return FEATURES.includes(to) && !mayNameFeatures
    ? 'only run/chain.ts and the entry points name a feature'
    : undefined;
}

function libraryFault(file, name) {
  if (name.startsWith('@opentelemetry/') && name !== '@opentelemetry/api') {
    return 'of OpenTelemetry, the sdk imports only the API';
  }
  const isClient = /^(openai|ai|@ai-sdk|@anthropic-ai|@google\/genai)(\/|$)/.test(name);
  return isClient && folderOf(file) !== 'clients' ? 'only clients/ names a client' : undefined;
}

/** Why `file` may not import `specifier`, if it may not. */
export function importFault(file, specifier) {
  const from = file.split('/')[1];
  if (!specifier.startsWith('.')) return from === 'sdk' ? libraryFault(file, specifier) : undefined;
  const target = targetOf(file, specifier);
  const to = target.split('/')[1];
  if (to === from) return from === 'sdk' ? sdkFault(file, target) : undefined;
  if (!PACKAGES[from].includes(to)) return `${from} may not import from ${to}`;
  return ENTRY.test(target) ? undefined : `reach ${to} through its index.ts or internal.ts`;
}

/** The names that a topology takes from lower layers and that `spancast` does not export. */
export function privateNames(source, index) {
  const exported = new Set(index.match(/\w+/g));
  return [...source.matchAll(NAMED_IMPORT)]
    .flatMap(([, names]) => names.split(',').map((name) => name.replace(/^\s*type\s/, '').match(/\w+/)?.[0]))
    .filter((name) => name && !exported.has(name));
}

/** The cycles among `imports`, which gives the files that each file imports. Imports of types count too. */
export function cycles(imports) {
  const found = [];
  const done = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) found.push([...path.slice(path.indexOf(file)), file]);
    else if (!done.has(file)) {
      for (const next of imports.get(file) ?? []) visit(next, [...path, file]);
      done.add(file);
    }
  };
  for (const file of imports.keys()) visit(file, []);
  return found;
}

function faults() {
  const read = (file) => readFileSync(`packages/sdk/src/${file}.ts`, 'utf8');
  const index = read('index').replace(/export \* from '(.+)\.js'/g, (_, file) => read(file));
  const files = Object.keys(PACKAGES)
    .map((name) => `packages/${name}/src`)
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((f) => `${folder}/${f.replaceAll('\\', '/')}`))
    .filter((file) => file.endsWith('.ts') && !file.endsWith('.test.ts'));
  const imports = new Map();
  const found = files.flatMap((file) => {
    const source = readFileSync(file, 'utf8');
    const code = source.replace(/^\s*(\/?\*|\/\/).*/gm, '');
    const specifiers = [...code.matchAll(IMPORT)].map(([, specifier]) => specifier);
    imports.set(file, new Set(specifiers.filter((name) => name.startsWith('.')).map((name) => targetOf(file, name))));
    const hidden = file.includes('/sdk/src/topologies/') ? privateNames(source, index) : [];
    return [
      ...specifiers.flatMap((specifier) => {
        const fault = importFault(file, specifier);
        return fault ? [`${file} imports ${specifier}: ${fault}`] : [];
      }),
      ...hidden.map((name) => `${file} imports ${name}: a topology uses only the public API`),
    ];
  });
  return [...found, ...cycles(imports).map((cycle) => `A cycle: ${cycle.join(' > ')}`)];
}

if (process.argv[1]?.endsWith('check-imports.mjs')) {
  const found = faults();
  for (const fault of found) console.error(fault);
  process.exitCode = found.length > 0 ? 1 : 0;
}
