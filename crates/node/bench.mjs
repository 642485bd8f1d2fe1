// Times toolsplint beside jsonrepair with Ajv, on the same calls. Run it with `crates/node/test.sh DIST --bench`.

import assert from "node:assert/strict";
import { cpus } from "node:os";
import { isDeepStrictEqual } from "node:util";
import { Ajv } from "ajv";
import { jsonrepair } from "jsonrepair";
import { Tools } from "toolsplint";

const ROUNDS = 21;
const TURN_MS = 20;

const inputSchema = {
  type: "object",
  properties: {
    path: { type: "string" },
    content: { type: "string" },
    limit: { type: "integer" },
    tags: { type: "array", items: { type: "string" } },
  },
  required: ["path"],
  additionalProperties: false,
};

const small = { path: "src/a.rs", limit: 30, tags: ["a", "b"] };
const large = { path: "src/a.rs", content: '    println!("line {}", number);\n'.repeat(3000) };

/** What was sent, and what was meant. */
const CALLS = [
  { name: "valid", sent: JSON.stringify(small), meant: small },
  { name: "valid, 100 KB", sent: JSON.stringify(large), meant: large },
  { name: "broken JSON", sent: "{path: 'src/a.rs', limit: 30, tags: ['a', 'b',],}", meant: small },
  { name: "broken JSON, 100 KB", sent: `${JSON.stringify(large).slice(0, -1)},}`, meant: large },
  { name: "a number as a string", sent: JSON.stringify({ ...small, limit: "30" }), meant: small },
  { name: "a null", sent: '{"path": "src/a.rs", "limit": null}', meant: { path: "src/a.rs" } },
  { name: "a list as a string", sent: JSON.stringify({ ...small, tags: '["a", "b"]' }), meant: small },
  { name: "a linked path", sent: '{"path": "[a.md](http://a.md)"}', meant: { path: "a.md" } },
  { name: "cut off", sent: '{"path": "src/a.rs", "content": "half a fi', meant: null },
];

const tools = new Tools({ name: "save", inputSchema });
const validate = new Ajv({ coerceTypes: true }).compile(inputSchema);

/** Each gives the arguments to run with, or null. @type {Record<string, (sent: string) => unknown>} */
const SUBJECTS = {
  toolsplint: (sent) => tools.repair("save", sent).arguments,
  "jsonrepair with Ajv": (sent) => validated(JSON.parse(jsonrepair(sent))),
  "the same, after JSON.parse fails": (sent) => {
    try {
      return validated(JSON.parse(sent));
    } catch {
      return validated(JSON.parse(jsonrepair(sent)));
    }
  },
};

/** @param {unknown} value */
function validated(value) {
  return validate(value) ? value : null;
}

/** Microseconds for a call, over one turn. @param {(sent: string) => unknown} subject @param {string} sent */
function time(subject, sent) {
  const start = performance.now();
  let calls = 0;
  // The batches grow, so that reading the clock costs next to nothing.
  for (let batch = 1; performance.now() - start < TURN_MS; batch *= 2) {
    for (let index = 0; index < batch; index++) subject(sent);
    calls += batch;
  }
  return ((performance.now() - start) * 1000) / calls;
}

/** @param {unknown} result @param {unknown} meant */
function remark(result, meant) {
  if (isDeepStrictEqual(result, meant)) return "";
  return result === null ? " (refused)" : " (wrong)";
}

console.log(`Median µs for a call, of ${ROUNDS} turns. Node.js ${process.version}, ${cpus()[0]?.model}.\n`);
console.log(`| Call | ${Object.keys(SUBJECTS).join(" | ")} |\n|---|---|---|---|`);
for (const { name, sent, meant } of CALLS) {
  assert.deepEqual(tools.repair("save", sent).arguments, meant, name);
  const columns = Object.values(SUBJECTS).map((subject) => ({ subject, times: /** @type {number[]} */ ([]) }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { subject, times } of columns) times.push(time(subject, sent));
  }
  const cells = columns.map(({ subject, times }) => {
    const median = times.toSorted((a, b) => a - b)[ROUNDS >> 1];
    return `${median?.toFixed(1)}${remark(subject(sent), meant)}`;
  });
  console.log(`| ${name} | ${cells.join(" | ")} |`);
}
