// Ten everyday schemas with five inputs each. The texts are made up.
import { z } from 'zod';

const TASKS: readonly [instructions: string, output: z.ZodType, inputs: string[]][] = [
  [
    'Extract the person.',
    z.object({ name: z.string(), age: z.int() }),
    [
      'Mira Holt turned 34 today.',
      'At 71, Omar Reyes still runs.',
      'My nephew Leo is 9.',
      'Dr. Ada Venn, aged 52, spoke first.',
      'Jun Park (28) joined us.',
    ],
  ],
  [
    'Classify the sentiment of the review.',
    z.object({ sentiment: z.enum(['positive', 'negative', 'neutral']) }),
    [
      'I love this kettle.',
      'It broke after a day.',
      'It is a chair.',
      'Best purchase of the year!',
      'Slow, loud and ugly.',
    ],
  ],
  [
    'Triage the support ticket.',
    z.object({ topic: z.enum(['billing', 'shipping', 'bug']), urgent: z.boolean() }),
    [
      'I was charged twice!',
      'Where is my parcel?',
      'The app crashes at start and we cannot work.',
      'Please resend my invoice.',
      'The box came damaged.',
    ],
  ],
  [
    'List the foods in the text.',
    z.array(z.string()).min(1),
    [
      'We had rice, beans and corn.',
      'Buy milk and eggs.',
      'The soup has leek and potato.',
      'I only ate an apple.',
      'Bread, cheese and olives were served.',
    ],
  ],
  [
    'Extract the order.',
    z.object({ items: z.array(z.object({ product: z.string(), quantity: z.int() })).min(1) }),
    [
      'Two pens and one notebook.',
      'Send 12 bolts.',
      'I need 3 lamps and 4 bulbs.',
      'One desk, please.',
      '5 cups, 5 plates.',
    ],
  ],
  [
    'Extract the contact.',
    z.object({ name: z.string(), email: z.email().optional(), phone: z.string().optional() }),
    [
      'Write to Ana at ana@example.com.',
      'Call Tom on 555-0142.',
      'Ask for Ines.',
      'Raj: raj@example.org, 555-0177.',
      'Reach Bo at bo@example.net.',
    ],
  ],
  [
    'Extract the event.',
    z.object({ title: z.string(), day: z.iso.date() }),
    [
      'The fair is on 2031-05-04.',
      'Board meeting, 3 March 2030.',
      'Launch party on 2029-11-20.',
      'Exam: June 9, 2032.',
      'The audit starts 2030-01-15.',
    ],
  ],
  [
    'Rate the review from 1 to 5 stars, and say why.',
    z.object({ stars: z.int().min(1).max(5), reason: z.string() }),
    [
      'Perfect in every way.',
      'Awful. Never again.',
      'Fine for the price.',
      'Good, but the lid leaks.',
      'It never arrived.',
    ],
  ],
  [
    'Extract the company.',
    z.object({ name: z.string(), address: z.object({ city: z.string(), country: z.string() }) }),
    [
      'Norvik is based in Oslo, Norway.',
      'Tessa Foods, Lyon, France.',
      'From Lima, Peru, comes Andina.',
      'Kobo Tools works out of Osaka in Japan.',
      'Brill & Co of Leeds, England.',
    ],
  ],
  [
    'Answer the question.',
    z.object({ answer: z.number(), unit: z.string().nullable() }),
    [
      'How many legs has a spider?',
      'How many minutes are in an hour?',
      'What is 6 times 7?',
      'How many days has a week?',
      'At what Celsius temperature does water boil?',
    ],
  ],
];

export const PROMPTS = TASKS.flatMap(([instructions, output, inputs]) =>
  inputs.map((input) => ({ instructions, output, input })),
);
