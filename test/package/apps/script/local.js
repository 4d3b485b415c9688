import { createGenerator } from 'nestjs-snowflake-id/core';

// It is left open on purpose: a generator must not keep a script alive.
const ids = await createGenerator({ workerId: 7, stateDir: 'state' });
console.log(ids.nextString());
