import { oneLine } from '../../../sdk/src/internal.js';
import { dateTime, isLow, type Run, scoreText } from '../../../traces/src/internal.js';
import type { Screen } from './screen.js';
import { clip } from './width.js';

const MAX_COMMENT_COLUMNS = 200;

/** Without verdicts, which their reviews show. */
export function renderScores({ scores }: Run, { paint }: Screen, full: boolean): string[] {
  const given = scores.filter(({ verdict }) => !verdict);
  const lines = given.map((score) => {
    const comment = oneLine(score.comment ?? '');
    const title = paint(isLow(score) ? 'bad' : 'strong', `${oneLine(score.name)} ${scoreText(score.value)}`);
    return `score ${title}  ${paint('quiet', dateTime(score.timeMs))}  ${full ? comment : clip(comment, MAX_COMMENT_COLUMNS)}`.trimEnd();
  });
  return lines.length > 0 ? ['', ...lines] : [];
}
