import { z } from 'zod';

const MAX_ITEMS = 1000;

// Postgres refuses NUL, and would store half of a surrogate pair as U+FFFD.
const text = z
  .string()
  .trim()
  .min(1, 'Must not be empty')
  .max(200)
  .refine((value) => !value.includes('\0'), 'Must not contain a NUL character')
  .refine((value) => !/\p{Surrogate}/u.test(value), 'Must not contain half of a surrogate pair');

function integerFrom(min: number): z.ZodInt32 {
  const error = `Must be a whole number from ${min} to ${2 ** 31 - 1}`;
  return z.int32(error).min(min, error);
}

const item = z.strictObject({
  sku: text.meta({ example: 'A-1' }),
  quantity: integerFrom(1).meta({ example: 2 }),
  unitPriceCents: integerFrom(0).meta({ example: 950 }),
});

export const newOrderSchema = z.strictObject(
  {
    customer: text.meta({ example: 'Ada' }),
    items: z.array(item).min(1, 'An order needs at least one item').max(MAX_ITEMS),
  },
  {
    error: ({ code }) =>
      code === 'invalid_type'
        ? 'Send a JSON object, with the header Content-Type: application/json'
        : undefined,
  },
);

export type NewOrder = z.output<typeof newOrderSchema>;
