// Finds the words of a request that an answer to it should hold.

/** Node 20's segmenter takes time quadratic in a string's length, so it gets short pieces. */
const PIECE = /[\p{L}\p{M}\p{N}'’]{1,200}/gu;
const UNSPACED =
  /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const ONE_HAN = /^\p{sc=Han}$/u;
const HIRAGANA_ENDING = /\p{sc=Hiragana}+$/u;
const KATAKANA = /^\p{scx=Katakana}+$/u;

/** Function words, and the words in which things are asked for: an answer has no need to repeat them. */
const STOP_WORDS: ReadonlySet<string> = new Set(
  `a about above after again all also am an and any are as at be because been before being below between both but by
  can can't could did do does doing don't each either else few for from had has have having he her here him his how i
  i'd i'll i'm i've if in into is isn't it its just let may me might more most must my no nor not of off on once only
  or other our out over own per same shall she should so some such than that the their them then there these they this
  those through to too under until up us very was we were what when where whether which while who whom whose why will
  with within would you your
  please thanks thank hi hello help need want like looking tell give show find get make write draft create list explain
  describe compare recommend suggest summarise summarize using
  的 地 得 了 着 过 和 与 及 或 或者 以及 是 在 有 我 你 您 他 她 它 我们 你们 他们 我的 这 那 这个 那个 这些 一个 一款 一篇 一份 一些 一下
  个 款 篇 份 把 被 给 对 为 从 到 用 吗 呢 吧 啊 也 都 就 还 很 最 不 要 想 想要 需要 能 可以 请 请问 帮 帮我 帮忙 写 买 找 推荐 比较 介绍
  什么 怎么 如何 哪 哪个 哪些 关于 以内 以下 以上 左右 之间 并 并且 而且 但 但是 如果 因为 所以 我想 我要
  一 元 块 円 主要 用于 私 僕 教 書 欲 願 下 探 比較 以內 說明 説明`.split(/\s+/),
);

let segmenter: Intl.Segmenter | undefined;

/** Joins what the segmenter's dictionary lacks and so cuts up: pairs of single Han characters, and runs of katakana. */
function segment(piece: string): string[] {
  segmenter ??= new Intl.Segmenter('en', { granularity: 'word' });
  const words: string[] = [];
  let isOpen = false;
  for (const { segment: word } of segmenter.segment(piece)) {
    const last = words.at(-1) ?? '';
    const isLoose = ONE_HAN.test(word) && !STOP_WORDS.has(word);
    const joins: boolean = (isOpen && isLoose) || (KATAKANA.test(word) && KATAKANA.test(last));
    if (joins) words[words.length - 1] += word;
    else words.push(word);
    isOpen = isLoose && !joins;
  }
  return words;
}

export function wordsIn(text: string): string[] {
  return (text.match(PIECE) ?? [])
    .flatMap((piece) => (UNSPACED.test(piece) ? segment(piece) : piece))
    .map((word) => word.replaceAll('’', "'").replace(/^'+|'+$|'s$/gi, ''));
}

/** One form for a word's English plural and tenses, and for a Japanese word's endings. */
export function stem(word: string): string {
  const lowered = word.toLowerCase().replace(HIRAGANA_ENDING, '');
  if (!/^[a-z]{3,}$/.test(lowered)) return lowered;
  return lowered
    .replace(/(?<=..)ie[sd]$/, 'y')
    .replace(/(?<=..[^su])s$/, '')
    .replace(/(?<=.{3})(?<!e)ed$|(?<=.{3})ing$/, '')
    .replace(/(?<=.{3})e$/, '')
    .replace(/([^aeiou])\1$/, '$1');
}

/** Where words are not spaced, the segmenter's cuts depend on the words around, so a term is looked for as it is. */
export function isFoundBySubstring(term: string): boolean {
  return UNSPACED.test(term);
}

/** The words of `text` that carry its content. */
export function termsIn(text: string): string[] {
  return wordsIn(text).filter((word) => {
    const root = word.toLowerCase().replace(HIRAGANA_ENDING, '');
    // A capital tells "US" and "plan B" from "us" and a stray letter.
    if (/^\p{Lu}{2,3}$/u.test(word) && /\p{Ll}/u.test(text)) return true;
    return !STOP_WORDS.has(root) && (root.length > 1 || ONE_HAN.test(root) || /^\p{Lu}$/u.test(word));
  });
}
