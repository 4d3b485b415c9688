/**
 * Stands in for a value that should have been an opaque ID. Validators run after the conversion, so
 * they could not otherwise tell plain digits that a client sent from an ID that was decrypted.
 */
export class Refused {
  constructor(
    readonly sent: unknown,
    readonly problem: string,
  ) {}
}
