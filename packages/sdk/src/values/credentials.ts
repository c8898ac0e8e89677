// Tells a credential from ordinary data, by the name that it stands under or by its own shape.
import { isEncodedFile } from './attachments.js';
import { remembered } from './bounded-map.js';
import { mapValues } from './collections.js';
import type { Fields } from './json.js';

export const MASK = '[credential]';

// Names are compared in lower case, without separators.
const ALWAYS =
  /(?:password|passwd|passphrase|(?:api|access|secret|private|subscription)key|(?:client|api|app|webhook)secret|(?:access|refresh|auth|api|session|bearer|id)token)$/;
/** These name ordinary things too: a word's token, a bakery's cookie. */
const MOSTLY = /(?:token|secret|cookies?|authorization|credentials?|jwt|bearer)$|^(?:auth|pass|pwd|sig|xamzsignature)$/;
const CURSOR = /(?:page|next|continuation|pagination|sync)token$/;
/** All that stands in a list or an object of this name is of its kind. */
const JAR = /cookies?$/i;
const HEADER = /^(?:(?:proxy-)?authorization|(?:set-)?cookie|api-key|x-[a-z-]+)$/i;

const SCHEME = /\b(bearer|basic)( +)([\w.~+/-]*[\w~+/-]=*)/gi;
const LOGIN = /(:\/\/[^\s/:@"]*:)([^\s/?#"]+)(?=@)/g;
const PARAMETER = /([?&#;]([\w.-]{1,40})=)([^\s&#;"'<>\\]+)/g;
const JSON_FIELD = /("([\w.-]{1,40})"\s*:\s*")([^"\\]*(?:\\.[^"\\]*){0,1000})(?=")/g;
const HEADER_LINE = /^([ \t]*([\w-]{1,40}): *)(.+)$/gm;
/** A JSON Web Token, and the keys whose issuers give them a prefix. */
const SHAPE =
  /(?<![\w-])(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|xox[a-z]-|AIza)(?=[\w-]*\d)[\w-]{20,})/g;
/** Most strings are such, as a role or a type is. It has no room for any of the forms above. */
const LABEL = /^[\w.-]{0,20}$/;

const isWord = (text: string): boolean => /^[\p{L}\p{M}]{1,15}$/u.test(text);

/** How often what stands under a name is a credential. */
const oddsUnder = remembered((name): 'always' | 'mostly' | 'never' => {
  const plain = name.toLowerCase().replace(/[^a-z]/g, '');
  if (ALWAYS.test(plain)) return 'always';
  return MOSTLY.test(plain) && !CURSOR.test(plain) ? 'mostly' : 'never';
});

function isCredential(name: string, value: string): boolean {
  const odds = oddsUnder(name);
  if (odds === 'never' || value === '' || value.endsWith(MASK)) return false;
  if (odds === 'always') return true;
  if (/^[^\s=]+=\S|^(?:bearer|basic|token|digest) \S+$/i.test(value)) return true;
  return value.split(/\s+/).some((part) => part.length >= 8 && !isWord(part.replace(/[.,;:!?]$/, '')));
}

/** Words follow these schemes in prose, as in "bearer bonds" and "basic first-aid". */
function followsScheme(scheme: string, value: string): boolean {
  if (scheme.toLowerCase() === 'basic') return /^(?=[ -~]*$).{2,}:../.test(Buffer.from(value, 'base64').toString());
  const parts = value.split(/[-/]/);
  return parts.every(isWord) ? value.length >= 16 && scheme === 'Bearer' : value.length >= 6;
}

/** `text` with its credentials masked. `name` is what it stands under, and `found` is told of each. */
export function maskCredentials(text: string, name: string, found: (credential: string) => void): string {
  const mask = (value: string): string => {
    if (value !== MASK) found(value.replace(/^(?:bearer|basic|token) +/i, ''));
    return MASK;
  };
  if (isCredential(name, text)) return mask(text);
  // Base64 looks like a key only by chance, and a mask would damage the file.
  if (LABEL.test(text) || isEncodedFile(text)) return text;
  const named = (all: string, start: string, key: string, value: string): string =>
    isCredential(key, value) ? start + mask(value) : all;
  const header: typeof named = (all, start, key, value) => (HEADER.test(key) ? named(all, start, key, value) : all);
  let clean = text;
  // A conversation is masked anew at each turn, and a character is found many times sooner than a pattern.
  if (clean.includes('"')) clean = clean.replace(JSON_FIELD, named);
  if (clean.includes(':')) clean = clean.replace(HEADER_LINE, header);
  if (clean.includes('=')) clean = clean.replace(PARAMETER, named);
  if (clean.includes('@')) clean = clean.replace(LOGIN, (_all, start, password) => start + mask(password));
  return clean
    .replace(SCHEME, (all, scheme, gap, value) => (followsScheme(scheme, value) ? scheme + gap + mask(value) : all))
    .replace(SHAPE, mask);
}

// Headers also come as [name, value, …] and as { name, value }.
const headerIn = (label: unknown): string | undefined =>
  typeof label === 'string' && HEADER.test(label) ? label : undefined;

function nameOfField(fields: Fields, key: string, name: string): string {
  // As in the data sources of a request to Azure.
  if (name === 'authentication' && key === 'key') return 'api-key';
  return (key === 'value' && headerIn(fields.name)) || key;
}

/** A copy of plain JSON with each string rewritten. `rewrite` also gets the name that the string stands under. */
export function mapStrings(json: unknown, rewrite: (text: string, name: string) => string, name = ''): unknown {
  if (typeof json === 'string') return rewrite(json, name);
  if (typeof json !== 'object' || json === null) return json;
  const jar = name && JAR.test(name) ? name : undefined;
  if (Array.isArray(json)) {
    return json.map((item, at) => mapStrings(item, rewrite, (at % 2 ? headerIn(json[at - 1]) : undefined) ?? jar));
  }
  const fields = json as Fields;
  return mapValues(fields, (item, key) => mapStrings(item, rewrite, jar ?? nameOfField(fields, key, name)));
}
