import { printable } from '../../../sdk/src/internal.js';

type CsvValue = string | number | undefined;

/** What a spreadsheet takes for the start of a formula, in ASCII and in full width. */
const FORMULA = /^[\s"]*[=+\-@＝＋－＠]/;

function field(value: CsvValue): string {
  if (value === undefined) return '';
  // Small costs would otherwise be written as 1e-7.
  if (typeof value === 'number')
    return Number.isInteger(value) ? String(value) : value.toFixed(12).replace(/\.?0+$/, '');
  // A spreadsheet that splits at semicolons, tabs or lines starts a cell after each, whatever the quotes.
  const text = printable(value).replace(/[^;\t\n]+/g, (part) => (FORMULA.test(part) ? `'${part}` : part));
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const renderCsv = (rows: readonly (readonly CsvValue[])[]): string[] =>
  rows.map((row) => row.map(field).join(','));
