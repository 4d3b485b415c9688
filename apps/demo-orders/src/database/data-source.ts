import { DataSource } from 'typeorm';
import { typeormOptions } from './typeorm-options.js';

/** For TypeORM's command line, which needs a server in `DATABASE_URL`. */
export const dataSource = new DataSource(typeormOptions(process.env.DATABASE_URL));
