// Writes parsed arguments as JSON, or says why they are none.

/** Deeper than the engine reads, and far from the end of the stack. A cycle ends here too. */
const MAX_DEPTH = 256;

/**
 * `JSON.stringify` would turn NaN into null and a Map into `{}`, and the call would run without them.
 * This throws instead, and writes a BigInt with its digits.
 */
export function toJson(value: unknown, depth = 0): string {
  if (depth > MAX_DEPTH) throw new TypeError("it is nested too deeply, or holds itself");
  if (value === null || typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (typeof value === "string" || Number.isFinite(value)) return JSON.stringify(value);
  if (Array.isArray(value)) {
    const items = [];
    for (const item of value) items.push(toJson(item, depth + 1));
    return `[${items.join(",")}]`;
  }
  // Unlike the prototype, this is the same for an object from another realm.
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (kind !== "Object") {
    throw new TypeError(`it holds a value that JSON cannot (${typeof value === "number" ? value : kind})`);
  }
  const members = [];
  for (const [key, member] of Object.entries(value as object)) {
    if (member !== undefined) members.push(`${JSON.stringify(key)}:${toJson(member, depth + 1)}`);
  }
  return `{${members.join(",")}}`;
}
