// JSON that keeps every digit of a number.

import { createHash, randomUUID } from "node:crypto";
import { inspect } from "node:util";

const MAX_OUTPUT = 8 << 20; // half of what the server takes in one request
const MAX_DEPTH = 200; // the server takes 256 levels, and a report adds its own
const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE][+-]?\d+)?$/;
const LONE_SURROGATE = /\p{Surrogate}/gu;

/** Text that is JSON already. */
export class Raw {
  constructor(readonly text: string) {}
}

/** A number that neither a double nor a bigint can hold, kept as it was written. */
export class ExactNumber extends Raw {
  constructor(text: string) {
    if (!NUMBER.test(text)) throw new TypeError(`${text} is not a JSON number`);
    super(text);
  }

  override toString(): string {
    return this.text;
  }

  /** Arithmetic uses the nearest double. */
  override valueOf(): number {
    return Number(this.text);
  }
}

/** Parses JSON. A number that a double would change becomes a bigint or an ExactNumber. */
export function parse(text: string): unknown {
  const plain: unknown = JSON.parse(text);
  const marker = randomUUID();
  let inString = false;
  // Node 20 does not show a reviver the source text, so such numbers cross as marked strings.
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' || fitsDouble(token) ? token : `"${marker}${token}"`;
  });
  if (marked === text) return plain;
  return JSON.parse(marked, (_, value: unknown) => {
    if (typeof value !== "string" || !value.startsWith(marker)) return value;
    const number = value.slice(marker.length);
    return isInteger(number) ? BigInt(number) : new ExactNumber(number);
  });
}

function isInteger(number: string): boolean {
  return /^-?\d+$/.test(number);
}

function fitsDouble(number: string): boolean {
  const double = Number(number);
  if (isInteger(number)) return Number.isSafeInteger(double);
  return Number.isFinite(double) && significantDigits(String(double)) === significantDigits(number);
}

function significantDigits(number: string): string {
  const [, whole = "", fraction = ""] = NUMBER.exec(number) ?? [];
  return /[1-9](?:\d*[1-9])?/.exec(whole + fraction)?.[0] ?? "";
}

/**
 * Encodes a value, or throws a TypeError. If lenient, the server takes the result: what has no JSON form is
 * given as text, what lies too deep as JSON in a string, and of keys that are spelt alike the last is kept.
 */
export function stringify(value: unknown, lenient = false, ancestors: unknown[] = []): string {
  if (value instanceof Raw) return value.text;
  if (value === undefined || value === null) return "null";
  if (typeof value === "bigint" || typeof value === "boolean") return String(value);
  if (typeof value === "string") return JSON.stringify(lenient ? value.replace(LONE_SURROGATE, "\ufffd") : value);
  if (typeof value === "number" && Number.isFinite(value)) return String(value);

  const inner = (item: unknown): string => stringify(item, lenient, [...ancestors, value]);
  if (typeof value === "object" && !ancestors.includes(value)) {
    if (lenient && ancestors.length === MAX_DEPTH) return JSON.stringify(stringify(value, true, [...ancestors, null]));
    if (value instanceof Uint8Array) return inner(Buffer.from(value).toString("base64"));
    if ("toJSON" in value && typeof value.toJSON === "function") return inner(value.toJSON.call(value));
    if (Array.isArray(value) || value instanceof Set) return `[${Array.from(value, inner).join(",")}]`;
    const members = membersOf(value)?.filter(([, item]) => item !== undefined);
    if (members) {
      const encoded = members.map(([name, item]) => [inner(String(name)), inner(item)] as const);
      return `{${Array.from(lenient ? new Map(encoded) : encoded, (member) => member.join(":")).join(",")}}`;
    }
  }
  const text = inspect(value, { depth: 0 });
  if (!lenient) throw new TypeError(`${text} has no JSON form`);
  return inner(text);
}

/** Returns nothing for an instance that hides all of its state: it must not be judged as empty. */
function membersOf(value: object): [unknown, unknown][] | undefined {
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)];
  const members = Object.entries(value);
  const prototype: unknown = Object.getPrototypeOf(value);
  const plain = prototype === null || Object.getPrototypeOf(prototype) === null;
  return plain || members.length > 0 ? members : undefined;
}

/** Encodes what a tool returned, without failing. */
export function describe(value: unknown): Raw {
  try {
    return new Raw(stringify(value, true));
  } catch {
    return new Raw('"<unreadable>"'); // a getter or toJSON threw
  }
}

/** Describes a value for a report. One over 8 MiB is given by its size and digest. */
export function output(value: unknown): unknown {
  if (value === undefined) return undefined;
  const described = describe(value);
  const bytes = Buffer.byteLength(described.text);
  if (bytes <= MAX_OUTPUT) return described;
  return { omitted: { bytes, sha256: createHash("sha256").update(described.text).digest("hex") } };
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Returns the object that a text holds, or else the value as it is. */
export function unquoted(value: unknown): unknown {
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) ? parse(value) : value;
  } catch {
    return value;
  }
}

/** Follows a path of members through any value, to undefined if it ends early. */
export function field(value: unknown, ...path: string[]): unknown {
  return path.reduce((outer, name) => (outer as Record<string, unknown> | undefined)?.[name], value);
}
