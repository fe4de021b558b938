// Lets a test act as a page: a line of input is [action, ...arguments].
// "look" is answered with a line; the other actions go on in the background.

import { createInterface } from 'node:readline';

export async function serve(actions, look) {
  let busy = 0;
  let thrown = null;

  for await (const line of createInterface({ input: process.stdin })) {
    const [action, ...values] = JSON.parse(line);

    if (action === 'look') {
      console.log(JSON.stringify({ busy: busy > 0, thrown, ...look() }));
      continue;
    }

    busy++;
    thrown = null;

    (async () => actions[action](...values))()
      .catch((error) => {
        thrown = error.message;
      })
      .finally(() => busy--);
  }

  process.exit(0);
}
