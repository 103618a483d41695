// Encrypts reports as the Go SDK does, by the SIV construction with HMAC-SHA-256 and SHAKE256.

import { createHash, createHmac, timingSafeEqual } from "node:crypto";

const ID_SIZE = 8;
const KEY_SIZE = 32;
const TAG_SIZE = 32;

function shake(input: Buffer | string, outputLength: number): Buffer {
  return createHash("shake256", { outputLength }).update(input).digest();
}

class Seal {
  readonly id: Buffer;
  readonly #keys: Buffer;

  constructor(apiKey: string) {
    const derived = shake(`deed spool\n${apiKey}`, ID_SIZE + 2 * KEY_SIZE);
    this.id = derived.subarray(0, ID_SIZE);
    this.#keys = derived.subarray(ID_SIZE);
  }

  tag(path: string, body: Buffer): Buffer {
    return createHmac("sha256", this.#keys.subarray(0, KEY_SIZE)).update(`${path}\n`).update(body).digest();
  }

  /** Both encrypts and decrypts. */
  xor(tag: Buffer, text: Buffer): Buffer {
    const stream = shake(Buffer.concat([this.#keys.subarray(KEY_SIZE), tag]), text.length);
    for (let i = 0; i < text.length; i++) stream[i] = stream.readUInt8(i) ^ text.readUInt8(i);
    return stream;
  }
}

/** Seals under the client's key, and opens under that or DEED_OLD_KEY. */
export class Seals {
  readonly #own: Seal;
  readonly #old: Seal;

  constructor(apiKey: string) {
    this.#own = new Seal(apiKey);
    this.#old = new Seal(process.env.DEED_OLD_KEY || apiKey);
  }

  seal(path: string, text: string): Buffer {
    const body = Buffer.from(text);
    const tag = this.#own.tag(path, body);
    return Buffer.concat([this.#own.id, tag, this.#own.xor(tag, body)]);
  }

  /** Returns the body, or undefined if it is under another key. Throws if it is damaged. */
  open(path: string, sealed: Buffer): string | undefined {
    const start = ID_SIZE + TAG_SIZE;
    if (sealed.length < start) throw new Error("it is cut short");
    const seal = [this.#own, this.#old].find(({ id }) => id.equals(sealed.subarray(0, ID_SIZE)));
    if (!seal) return undefined;
    const tag = sealed.subarray(ID_SIZE, start);
    const body = seal.xor(tag, sealed.subarray(start));
    if (!timingSafeEqual(tag, seal.tag(path, body))) throw new Error("it has changed");
    return body.toString();
  }
}
