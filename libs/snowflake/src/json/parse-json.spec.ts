import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { losesDigits, parseJson, quoteNumbers } from './parse-json.js';

const ID = '1808480519873105921';
const SETTINGS = { seed: 19, numRuns: Number(process.env.JSON_RUNS ?? 1000) };

it.each<[string, unknown]>([
  [ID, ID],
  [` [${ID},\n${ID} ]`, [ID, ID]],
  ['9007199254740991', 2 ** 53 - 1],
  ['9007199254740992', '9007199254740992'],
  ['9223372036854775807', '9223372036854775807'],
  ['9223372036854775808', 2 ** 63],
  [`["\\\\", ${ID}, "\\" ${ID}"]`, ['\\', ID, `" ${ID}`]],
])('reads %s', (text, value) => {
  expect(parseJson(text)).toEqual(value);
});

it('reads bytes as UTF-8', () => {
  const bytes = Buffer.from(`["é", ${ID}]`);
  expect([parseJson(bytes), parseJson(new Uint8Array(bytes))]).toEqual([
    ['é', ID],
    ['é', ID],
  ]);
});

it.each(['', `0${ID}`, `{${ID} : 1}`, `[${ID}`, `"${ID}`, `+${ID}`, `${ID} ${ID}`])(
  'refuses %p as JSON.parse does',
  (text) => expect(() => parseJson(text)).toThrow(SyntaxError),
);

/** Each arbitrary gives JSON text, and the value that it must be read as. */
type Sample = [text: string, value: unknown];

const near = (edge: bigint) => fc.bigInt(edge - 3n, edge + 3n);
const whole = fc.oneof(
  near(2n ** 53n),
  near(2n ** 63n),
  fc.bigInt(0n, 2n ** 63n),
  fc.bigInt(0n, 10n ** 25n),
  fc.bigInt(0n, 99n),
);
const plain = whole.map((n): Sample => {
  return [`${n}`, n >= 2n ** 53n && n < 2n ** 63n ? `${n}` : Number(n)];
});
const dressed = fc
  .tuple(whole, fc.constantFrom('-#', '#.0', '0.#', '#.#', '#e0', '#E-2', '1e#', '1e+#', '1E-#'))
  .map(([n, form]) => form.replaceAll('#', `${n}`))
  .map((text): Sample => [text, Number(text)]);
const pieces = fc.constantFrom('"', '\\', '\\"', ' ', ':', ',', '[', '\n', '\u0001', '\u2028', 'é');
const words = fc.array(fc.oneof(pieces, whole.map(String))).map((parts) => parts.join(''));
const literal = fc.oneof(words, fc.constantFrom(null, true, false));
const space = fc.constantFrom('', ' ', '\n\t');

const { json } = fc.letrec<{ json: Sample }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    plain,
    dressed,
    literal.map((value): Sample => [JSON.stringify(value), value]),
    fc
      .tuple(fc.array(tie('json'), { maxLength: 4 }), space)
      .map(([items, gap]): Sample => [
        `[${items.map(([text]) => gap + text + gap).join()}]`,
        items.map(([, value]) => value),
      ]),
    fc
      .tuple(fc.array(fc.tuple(words, tie('json')), { maxLength: 4 }), space)
      .map(([fields, gap]): Sample => [
        `{${fields.map(([key, [text]]) => `${JSON.stringify(key)}${gap}:${gap}${text}`).join()}}`,
        Object.fromEntries(fields.map(([key, [, value]]) => [key, value])),
      ]),
  ),
}));

it('changes the whole numbers in the range of large IDs, and nothing else', () => {
  fc.assert(
    fc.property(json, ([text, value]) => expect(parseJson(text)).toEqual(value)),
    SETTINGS,
  );
});

it('gives the same result far into a text, after many strings', () => {
  const property = fc.property(words, fc.nat(150), json, (word, repeats, [text, value]) => {
    const before = [word.repeat(repeats), ...Array(300).fill('a "b" \\'), word];
    expect(parseJson(`[${JSON.stringify(before)},${text}]`)).toEqual([before, value]);
  });
  fc.assert(property, { ...SETTINGS, numRuns: 300 });
});

it('leaves alone, by the rule for stored JSON, all that JavaScript wrote', () => {
  fc.assert(
    fc.property(json, ([text]) => {
      const written = JSON.stringify(JSON.parse(text));
      expect(quoteNumbers(written, losesDigits)).toBe(written);
    }),
    SETTINGS,
  );
});

// In quadratic time, each of these would take hours.
it.each([
  ['digits', `"x${'1'.repeat(2e6)}"`],
  ['escapes', `"${'\\"'.repeat(1e6)}"`],
  ['escapes in a string with no end', `"${'\\"'.repeat(1e6)}`],
  ['spaces', ' '.repeat(2e6)],
  ['brackets', '['.repeat(2e6)],
])('gets through two million characters of %s', (_, rest) => {
  expect(quoteNumbers(`[${ID} ${rest}`, losesDigits) === `["${ID}" ${rest}`).toBe(true);
});
