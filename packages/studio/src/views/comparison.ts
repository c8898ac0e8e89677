import { diffRuns, pathOf, type Run, type Step, withoutEchoes } from '../../../traces/src/internal.js';
import type { Comparison, Side } from '../shapes.js';
import { answerOf, itemOf } from './item.js';
import { rowId, rowsOf } from './rows.js';

function sideOf(run: Run, changedSteps: readonly (Step | undefined)[]): Side {
  const changed = new Set(changedSteps.map((step) => step && rowId(step)));
  return {
    run: itemOf(run.summary, run),
    answer: answerOf(run),
    steps: rowsOf(run).map(([, row]) => ({ ...row, changed: changed.has(row.id) })),
  };
}

export function comparisonOf(runA: Run, runB: Run): Comparison {
  const { changes, comparedContent } = diffRuns(runA, runB);
  const [inA, inB] = [changes.map(({ stepA }) => stepA), changes.map(({ stepB }) => stepB)];
  return {
    a: sideOf(runA, inA),
    b: sideOf(runB, inB),
    changes: withoutEchoes(changes).map(({ field, a, b, stepA, stepB }) => ({
      ...{ path: pathOf((stepA ?? stepB) as Step), field, a, b },
      stepA: stepA && rowId(stepA),
      stepB: stepB && rowId(stepB),
    })),
    comparedContent,
  };
}
