export { processWide } from '../generator/process-wide.js';
