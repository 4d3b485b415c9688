import { Generator } from '../generator/generator.js';
import { processWide } from '../generator/process-wide.js';

/** A class is its own injection token, so the ESM and CommonJS copies must export the same one. */
function OnePerProcess<Class>(service: Class): Class {
  return processWide('service', service);
}

/** The app's generator. It holds a worker ID before anything that injects it is built. */
@OnePerProcess
export class SnowflakeService extends Generator {}
