/** Lets the next job start. Only the first call counts. */
export type Release = () => void;

/**
 * A queue as applications write them, with no thought of async context: a waiting job starts in the scope of the one
 * that makes room for it. That is when that one has settled, or earlier, from inside its run.
 */
export function naiveQueue(lanes: number): <T>(job: (release: Release) => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let free = lanes;
  return (job) =>
    new Promise((resolve, reject) => {
      let isReleased = false;
      const release = (): void => {
        if (isReleased) return;
        isReleased = true;
        const next = waiting.shift();
        if (next) next();
        else free++;
      };
      const start = (): void => void job(release).then(resolve, reject).finally(release);
      if (free === 0) return void waiting.push(start);
      free--;
      start();
    });
}
