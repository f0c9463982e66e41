// Drains graphile-worker's queue with batching on, and prints when its first and last jobs ran.

import { Logger, runMigrations, runOnce } from "graphile-worker";

const [connectionString, task] = process.argv.slice(2);
const worker = {
  connectionString,
  concurrentJobs: 24,
  maxPoolSize: 25,
  localQueue: { size: 500 },
  completeJobBatchDelay: 0,
  failJobBatchDelay: 0,
  logger: new Logger(() => () => {}),
};

if (task === "migrate") {
  await runMigrations({ preset: { worker } });
} else {
  let first, last;
  const nothing = () => {
    last = Date.now();
    first ??= last;
  };
  await runOnce({ preset: { worker }, taskList: { nothing } });
  if (first) console.log(first, last);
}
