import { InvalidArgumentError } from 'commander';
import { defineLayout, type Layout, type LayoutOptions } from '../id/layout.js';
import { type LayoutName, resolveLayout } from '../id/layouts.js';

/** A preset's name, or the argument of `defineLayout` as JSON. */
export function readLayout(text: string): Layout {
  const trimmed = text.trim();
  if (!trimmed.startsWith('{')) return resolveLayout(trimmed as LayoutName);
  let options: LayoutOptions;
  try {
    options = JSON.parse(trimmed);
  } catch {
    throw new InvalidArgumentError(`Write a layout as JSON, like '{"workerBits":8}'.`);
  }
  return defineLayout(options);
}

export function readWholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('Give a whole number, with digits only.');
}
