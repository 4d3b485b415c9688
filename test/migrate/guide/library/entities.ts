import {
  Column,
  CreateDateColumn,
  Entity,
  JoinTable,
  ManyToMany,
  ManyToOne,
  PrimaryGeneratedColumn,
} from 'typeorm';

@Entity('users')
export class User {
  @PrimaryGeneratedColumn('uuid') id!: string;
  @Column() name!: string;
  @CreateDateColumn({ name: 'created_at' }) createdAt!: Date;
}

@Entity('documents')
export class Document {
  @PrimaryGeneratedColumn('uuid') id!: string;
  @Column() title!: string;
  @CreateDateColumn({ name: 'created_at' }) createdAt!: Date;
  @Column() ownerId!: string;
  @ManyToOne(() => User) owner!: User;
  @ManyToOne(() => Document, { onDelete: 'SET NULL' }) source?: Document;
  @ManyToMany(() => User) @JoinTable({ name: 'shares' }) readers!: User[];
}
