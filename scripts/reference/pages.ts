// Makes the pages of the reference from the doc comments, through the compiler's own API.
import { readFileSync } from 'node:fs';
import { type Entry, type Export, type Member, readExports } from './exports.js';

/** The pages of the main entry point, each with the folders of packages/sdk/src whose names it holds. */
const GROUPS: readonly (readonly [title: string, folders: RegExp])[] = [
  ['Errors', /^errors\/|\/errors\.ts$|^scope\/signals/],
  ['Agents', /^(agents|ask|output|values|prompts)\/|^model\/tool|^telemetry\/review/],
  ['Runs', /^run\/|^scope\/(config|events|usage)|^model\/settings/],
  ['Models', /^(model|clients|limits)\//],
  ['Budgets', /^budget\//],
  ['Topologies', /^(topologies|team|scope|telemetry)\//],
  ['Quality', /^evaluate\//],
  ['Replay', /^replay\//],
];
const NOTE = '<!-- Made from the doc comments by `npm run reference`. Edit those. -->';

interface Page {
  readonly title: string;
  readonly file: string;
  readonly exports: readonly Export[];
}

function pagesOf({ name, exports }: Entry): Page[] {
  if (name !== 'spancast') return [{ title: `\`${name}\``, file: `${name.split('/')[1]}.md`, exports }];
  const titleOf = ({ name, file }: Export): string => {
    const group = GROUPS.find(([, folders]) => folders.test(file.replace(/.*packages\/sdk\/src\//, '')));
    if (group) return group[0];
    throw new Error(
      `${name} of ${file} is on no page of the reference. Add its folder to GROUPS in scripts/reference/pages.ts.`,
    );
  };
  // Errors are matched first, since they stand in every folder, and listed last.
  return [...GROUPS.slice(1), ...GROUPS.slice(0, 1)].map(([title]) => ({
    title,
    file: `${title.toLowerCase()}.md`,
    exports: exports.filter((item) => titleOf(item) === title),
  }));
}

/** Values, then types. A heading's anchor ignores case, so `tool` after `Tool` gets a number. */
function anchored({ exports }: Page): (readonly [Export, string])[] {
  const seen = new Set<string>();
  const sorted = [...exports].sort((a, b) => +b.isValue - +a.isValue || a.name.localeCompare(b.name, 'en'));
  return sorted.map((item) => {
    const plain = item.name.toLowerCase().replace(/\W/g, '');
    const anchor = seen.has(plain) ? `${plain}-1` : plain;
    seen.add(plain);
    return [item, anchor];
  });
}

/**
 * A member is explained once, in the type that declares it. If that is not exported, it is the smallest of the types
 * that have most of that one's members.
 */
function homesOf(exports: readonly Export[]): Map<string, Export> {
  const fit = (item: Export, { owner }: Member): number =>
    item.name === owner ? Infinity : item.members.filter((member) => member.owner === owner).length;
  const homes = new Map<string, Export>();
  for (const item of [...exports].sort((a, b) => a.members.length - b.members.length)) {
    for (const member of item.members) {
      const home = homes.get(member.id);
      if (!home || fit(item, member) > fit(home, member)) homes.set(member.id, item);
    }
  }
  return homes;
}

const code = (text: string): string => (text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``);
const firstSentence = (doc: string): string =>
  doc
    .replace(/\n\n.*/s, '')
    .replace(/\s+/g, ' ')
    .replace(/(?<=\.) [A-Z`].*/, '');

/** The exports that a word can only mean. `retry` and `conversation` are also an option and a plain word. */
function namesOf(exports: readonly Export[]): Map<string, Export> {
  const members = new Set(exports.flatMap((item) => item.members.map(({ name }) => name)));
  const names = exports.filter(({ name }) => /[A-Z]/.test(name) && !members.has(name));
  return new Map(names.map((item) => [item.name, item]));
}

interface Index {
  readonly homes: Map<string, Export>;
  readonly names: Map<string, Export>;
  readonly link: (item: Export) => string;
}

function section(item: Export, { homes, names, link }: Index): string[] {
  const linkTo = (name: string): string | undefined => {
    const target = names.get(name);
    return target && target !== item ? link(target) : undefined;
  };
  const linked = (doc: string): string =>
    doc.replace(/^```[\s\S]*?^```|`([^`]+)`/gm, (whole, name = '') => linkTo(name) ?? whole);
  const typesIn = (signatures: readonly string[]): string => {
    const words = signatures
      .join()
      .replace(/\/\*[\s\S]*?\*\//g, '')
      .match(/\w+/g);
    return [...new Set(words)].flatMap((word) => linkTo(word) ?? []).join(', ');
  };
  const bullet = ({ signatures, doc }: Member): string => {
    const types = typesIn(signatures);
    const head = `- ${signatures.map(code).join(', ')}${types && ` (${types})`}`;
    return `${head}${doc && `  \n${linked(doc)}`}`.replace(/\n(?=.)/g, '\n  ');
  };
  const byHome = new Map<Export, Member[]>();
  for (const member of item.members) {
    const home = homes.get(member.id) ?? item;
    byHome.set(home, [...(byHome.get(home) ?? []), member]);
  }
  const shared = [...byHome]
    .filter(([home]) => home !== item)
    .map(([home, members]) => `- As in ${link(home)}: ${members.map(({ name }) => code(name)).join(', ')}`);
  const members = [...(byHome.get(item) ?? []).map(bullet), ...shared].join('\n');
  const types = typesIn(item.signatures);
  const head = [`## ${item.name}`, `\`\`\`ts\n${item.signatures.join('\n')}\n\`\`\``, types && `See ${types}.`];
  return [...head, linked(item.doc), members];
}

const text = (blocks: readonly string[]): string => `${[NOTE, ...blocks].filter(Boolean).join('\n\n')}\n`;

/** The text of each page by its path, and the public values that have no doc comment. */
export function makeReference(): { pages: Map<string, string>; undocumented: string[] } {
  const pages = readExports(JSON.parse(readFileSync('package.json', 'utf8')).exports)
    .flatMap(pagesOf)
    .filter(({ exports }) => exports.length > 0);
  const places = new Map(pages.flatMap((page) => anchored(page).map(([item, to]) => [item, `${page.file}#${to}`])));
  const all = [...places.keys()];
  const homes = homesOf(all);
  const names = namesOf(all);
  const link = (item: Export, folder = ''): string => `[${code(item.name)}](${folder}${places.get(item)})`;
  const contents = (page: Page): string[] => {
    const items = anchored(page).map(([item]) => item);
    const rows = items
      .filter(({ isValue }) => isValue)
      .map((item) => `| ${link(item, 'api/')} | ${firstSentence(item.doc).replaceAll('|', '\\|')} |`);
    const types = items.filter(({ isValue }) => !isValue).map((item) => link(item, 'api/'));
    return [
      `## ${page.title}`,
      rows.length > 0 ? ['| export | meaning |', '|---|---|', ...rows].join('\n') : '',
      types.length > 0 ? `Types: ${types.join(', ')}.` : '',
    ];
  };
  const index = text([
    '# API reference',
    'Every export, with the text that your editor shows for it. The error codes are in [Errors](errors.md). ' +
      '`spancast/register` has no exports: it starts [telemetry](telemetry.md) from the environment.',
    ...pages.flatMap(contents),
  ]);
  const body = (page: Page): string =>
    text([`# ${page.title}`, ...anchored(page).flatMap(([item]) => section(item, { homes, names, link }))]);
  return {
    pages: new Map([['docs/api.md', index], ...pages.map((page) => [`docs/api/${page.file}`, body(page)] as const)]),
    undocumented: all.filter(({ isValue, doc }) => isValue && !doc).map(({ name }) => name),
  };
}
