import { Generator } from '../generator/generator.js';
import { processWide } from '../generator/process-wide.js';

/**
 * Makes the ESM and CommonJS copies of this package export the same class. Nest uses the class as
 * the injection token, so two classes would be two different services.
 */
function OnePerProcess<Class>(service: Class): Class {
  return processWide('service', service);
}

/**
 * The app's generator. Unless it is lazy, it holds a worker ID before it is injected.
 *
 * @example
 * app.get(SnowflakeService).nextString(); // '1808480519873105920'
 */
@OnePerProcess
export class SnowflakeService extends Generator {}
