import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Audit } from './audit.js';

it('counts duplicates and steps backwards as a plain set would', () => {
  const logs = fc.array(fc.array(fc.bigInt(0n, 20n)));
  const property = fc.property(logs, (processes) => {
    const audit = new Audit();
    for (const ids of processes) audit.add(BigInt64Array.from(ids));
    const all = processes.flat();
    const backwards = processes.flatMap((ids) => ids.filter((id, at) => at && id <= ids[at - 1]));
    expect(audit.duplicates()).toBe(all.length - new Set(all).size);
    expect(audit.backwards).toBe(backwards.length);
  });
  fc.assert(property, { seed: 1 });
});
