import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { snowflakeColumn, SnowflakeId, useGenerator } from 'nestjs-snowflake-id/typeorm';
import { Column, DataSource, Entity, JoinTable, ManyToMany } from 'typeorm';
import { describeEachMysql } from '../../support/describe-with.js';
import { useDatabases } from '../../support/databases.js';

const ID = '1808480519873105921';

@Entity('note')
class Note {
  @SnowflakeId() id!: string;
}

@Entity('old')
class Old {
  @SnowflakeId({ strategy: 'increment' }) id!: string;
  @Column(snowflakeColumn({ name: 'note_id', nullable: true })) noteId!: string;
  @ManyToMany(() => Note) @JoinTable({ name: 'link' }) notes!: Note[];
}

describeEachMysql('an ID column that is too narrow, with no strict mode', (program) => {
  const createDatabase = useDatabases(program, { 'sql-mode': '' });
  let db: DataSource;

  beforeEach(async () => {
    db = new DataSource({ type: 'mysql', url: await createDatabase(), entities: [Note, Old] });
    useGenerator(createTestGenerator(), await db.initialize());
    await db.query('CREATE TABLE note (id int PRIMARY KEY)');
    await db.query('CREATE TABLE old (id int AUTO_INCREMENT PRIMARY KEY, note_id int unsigned)');
    await db.query('CREATE TABLE link (oldId int, noteId int)');
  });
  afterEach(() => db.destroy());

  const refuses = (write: Promise<unknown>, column: string) =>
    expect(write).rejects.toMatchObject({
      code: 'INVALID_COLUMN',
      message: expect.stringContaining(`The column ${column} is`),
    });

  it('refuses a new ID, and stores nothing, until the column is widened', async () => {
    const note = new Note();
    await refuses(db.manager.save(note), 'note.id');
    await refuses(
      db.createQueryBuilder().insert().into(Note).values([{}, {}]).orIgnore().execute(),
      'note.id',
    );
    expect([note.id, await db.manager.count(Note)]).toEqual([undefined, 0]);

    await db.query('ALTER TABLE note MODIFY id bigint');
    await db.manager.save(note);
    expect(await db.manager.find(Note)).toEqual([note]);
  });

  it('takes small IDs, and refuses a large reference in an insert, an update or a link', async () => {
    const { id } = await db.manager.save(Old, { noteId: '4294967295' });
    await refuses(db.manager.insert(Old, { noteId: '4294967296' }), 'old.note_id');
    await refuses(db.manager.update(Old, id, { noteId: ID }), 'old.note_id');
    await refuses(db.manager.save(Old, { id, noteId: ID }), 'old.note_id');
    await refuses(db.createQueryBuilder().relation(Old, 'notes').of(id).add(ID), 'link.noteId');
    expect(await db.manager.find(Old)).toEqual([{ id: '1', noteId: '4294967295' }]);
  });

  it('counts the sign, and ignores the case of a name', async () => {
    await db.query('ALTER TABLE old CHANGE note_id NOTE_ID int');
    await refuses(db.manager.insert(Old, { noteId: String(2 ** 31) }), 'old.note_id');
  });

  it('leaves a missing table or column for the server to report', async () => {
    await db.query('DROP TABLE note');
    await expect(db.manager.insert(Note, {})).rejects.toThrow("note' doesn't exist");
    await db.query('ALTER TABLE old DROP note_id');
    await expect(db.manager.insert(Old, { noteId: ID })).rejects.toThrow('Unknown column');
  });

  it('needs no connection but the one that the insert has, and gives back any that it takes', async () => {
    const single = await new DataSource({ ...db.options, poolSize: 1 }).initialize();
    await refuses(single.manager.insert(Old, { noteId: ID }), 'old.note_id');
    await refuses(single.manager.save(Old, { noteId: ID }), 'old.note_id');
    await single.destroy();
  });

  it.each(['decimal(18,0)', 'decimal(20,2)', 'double', 'varchar(16)'])(
    'refuses a %s too',
    async (type) => {
      await db.query(`ALTER TABLE old MODIFY note_id ${type}`);
      await refuses(db.manager.insert(Old, { noteId: ID }), 'old.note_id');
      await db.query('ALTER TABLE old MODIFY note_id decimal(20,0)');
      await db.manager.insert(Old, { noteId: ID });
      expect(await db.manager.find(Old)).toMatchObject([{ noteId: ID }]);
    },
  );
});
