// Encrypts reports as the Go SDK does.

import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";

const CIPHER = "aes-256-gcm";
const KEY_SIZE = 32;
const ID_SIZE = 8;
const NONCE_SIZE = 12;
const TAG_SIZE = 16;

interface Seal {
  id: Buffer;
  key: Buffer;
}

function derive(apiKey: string): Seal {
  const derived = Buffer.from(hkdfSync("sha256", apiKey, "", "deed spool", KEY_SIZE + ID_SIZE));
  return { id: derived.subarray(KEY_SIZE), key: derived.subarray(0, KEY_SIZE) };
}

/** Seals under the client's key, and opens under that or DEED_OLD_KEY. */
export class Seals {
  readonly #own: Seal;
  readonly #old: Seal;

  constructor(apiKey: string) {
    this.#own = derive(apiKey);
    this.#old = derive(process.env.DEED_OLD_KEY || apiKey);
  }

  seal(path: string, body: string): Buffer {
    const nonce = randomBytes(NONCE_SIZE);
    const cipher = createCipheriv(CIPHER, this.#own.key, nonce).setAAD(Buffer.from(path));
    return Buffer.concat([this.#own.id, nonce, cipher.update(body), cipher.final(), cipher.getAuthTag()]);
  }

  /** Returns the body, or undefined if it is under another key. Throws if it is damaged. */
  open(path: string, sealed: Buffer): string | undefined {
    const start = ID_SIZE + NONCE_SIZE;
    if (sealed.length < start + TAG_SIZE) throw new Error("it is cut short");
    const seal = [this.#own, this.#old].find(({ id }) => id.equals(sealed.subarray(0, ID_SIZE)));
    if (!seal) return undefined;
    const cipher = createDecipheriv(CIPHER, seal.key, sealed.subarray(ID_SIZE, start));
    cipher.setAAD(Buffer.from(path)).setAuthTag(sealed.subarray(-TAG_SIZE));
    return Buffer.concat([cipher.update(sealed.subarray(start, -TAG_SIZE)), cipher.final()]).toString();
  }
}
