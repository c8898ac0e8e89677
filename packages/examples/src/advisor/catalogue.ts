// The shop's data. The products are made up.

export interface Product {
  readonly name: string;
  readonly category: string;
  readonly price: number;
  readonly features: readonly string[];
}

export const PRODUCTS: readonly Product[] = [
  { name: 'Wren 13', category: 'laptop', price: 1049, features: ['light (1.1 kg)', '16 h battery', 'for travel'] },
  {
    name: 'Wren 14 Pro',
    category: 'laptop',
    price: 1590,
    features: ['light (1.3 kg)', '32 GB memory', 'for programming'],
  },
  { name: 'Badger 15', category: 'laptop', price: 649, features: ['cheap', '9 h battery', 'for students'] },
  {
    name: 'Falcon 16',
    category: 'laptop',
    price: 1899,
    features: ['fast graphics', 'for gaming', 'for video editing'],
  },
  { name: 'Hush One', category: 'headphones', price: 229, features: ['noise-cancelling', 'wireless', '35 h battery'] },
  { name: 'Hush Buds', category: 'headphones', price: 89, features: ['wireless', 'waterproof', 'for running'] },
  { name: 'Studio Wire', category: 'headphones', price: 59, features: ['cheap', 'wired', 'microphone'] },
  { name: 'Vista 27', category: 'monitor', price: 379, features: ['4K', 'USB-C', 'for photo editing'] },
  { name: 'Vista 24', category: 'monitor', price: 139, features: ['cheap', 'full HD', 'for the office'] },
  { name: 'Rapid 32', category: 'monitor', price: 529, features: ['240 Hz', 'curved', 'for gaming'] },
  { name: 'Clack 75', category: 'keyboard', price: 119, features: ['mechanical', 'backlit', 'for gaming'] },
  { name: 'Whisper Keys', category: 'keyboard', price: 49, features: ['quiet', 'wireless', 'for travel'] },
];

export const POLICIES = {
  returns: 'Anything can be returned within 30 days for a full refund, opened or not.',
  shipping: 'Shipping takes 2 to 4 working days, and is free above $100.',
  warranty: 'Laptops and monitors have a 3-year warranty, and everything else 1 year.',
} as const;

const CATEGORIES: readonly string[] = [...new Set(PRODUCTS.map(({ category }) => category))];

const STOP_WORDS = new Set(['for', 'the', 'and', 'with']);

function wordsOf(text: string): string[] {
  const words = text.toLowerCase().match(/[a-z0-9]{2,}/g) ?? [];
  return words.filter((word) => !STOP_WORDS.has(word)).map((word) => word.replace(/s$/, ''));
}

/** The products that share most words with `query`, cheapest first, of the category that it names, if it names one. */
export function searchProducts(query: string, maxPrice: number | undefined): Product[] {
  const wanted = wordsOf(query);
  const shared = (text: string): number => wordsOf(text).filter((word) => wanted.includes(word)).length;
  const categories = CATEGORIES.filter(shared);
  const matches = PRODUCTS.filter(({ category }) => categories.length === 0 || categories.includes(category))
    .filter(({ price }) => maxPrice === undefined || price <= maxPrice)
    .map((product) => ({ product, score: shared([product.name, product.category, ...product.features].join(' ')) }))
    .filter(({ score }) => score > 0);
  // A model would recommend a weaker match too, as if it had what was asked for.
  const best = Math.max(...matches.map(({ score }) => score));
  return matches
    .filter(({ score }) => score === best)
    .map(({ product }) => product)
    .sort((a, b) => a.price - b.price);
}
