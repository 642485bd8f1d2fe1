// Runs the real AI SDK on a scripted model.

import { generateText, simulateReadableStream, stepCountIs, streamText, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";

/** @typedef {Awaited<ReturnType<MockLanguageModelV4["doStream"]>>["stream"]} Stream */
/** @typedef {Stream extends ReadableStream<infer P> ? P : never} StreamPart */
/** @typedef {Extract<StreamPart, {type: "tool-call"}>} Call */

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

/** Every call has the same id, as with some providers. @param {string} input @returns {Call} */
export function call(input, toolName = "read") {
  return { type: "tool-call", toolCallId: "call_0", toolName, input };
}

/** @param {Call[][]} steps The calls of each response. */
function scriptedModel(steps) {
  const left = [...steps];
  function respond() {
    const content = left.shift() ?? [];
    /** @type {"stop" | "tool-calls"} */
    const unified = content.length > 0 ? "tool-calls" : "stop";
    return { content, finishReason: { unified, raw: unified }, usage, warnings: [] };
  }
  return new MockLanguageModelV4({
    doGenerate: async () => respond(),
    doStream: async () => {
      const { content, finishReason } = respond();
      /** @type {StreamPart[]} */
      const chunks = [];
      for (const part of content) {
        const { toolCallId: id, toolName, providerExecuted } = part;
        chunks.push({ type: "tool-input-start", id, toolName, providerExecuted });
        for (const delta of part.input.match(/.{1,8}/gs) ?? []) chunks.push({ type: "tool-input-delta", id, delta });
        chunks.push({ type: "tool-input-end", id }, part);
      }
      chunks.push({ type: "finish", finishReason, usage });
      return { stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
    },
  });
}

/**
 * @param {"generate" | "stream"} mode
 * @param {import("ai").LanguageModelMiddleware | null} middleware
 * @param {Call[][]} steps
 * @param {Omit<Parameters<typeof generateText>[0], "model" | "prompt" | "messages">} settings
 */
export async function runAgent(mode, middleware, steps, settings) {
  const scripted = scriptedModel(steps);
  const model = middleware ? wrapLanguageModel({ model: scripted, middleware }) : scripted;
  const request = { ...settings, model, prompt: "go", stopWhen: stepCountIs(5) };
  const streamed = [];
  if (mode === "generate") await generateText(request);
  else for await (const part of streamText(request).fullStream) streamed.push(part);

  const prompt = [...scripted.doGenerateCalls, ...scripted.doStreamCalls].at(-1)?.prompt ?? [];
  const calls = [];
  const outputs = [];
  for (const { content } of prompt) {
    if (typeof content === "string") continue;
    for (const part of content) {
      if (part.type === "tool-call") calls.push(part);
      if (part.type === "tool-result") outputs.push(JSON.stringify(part.output));
    }
  }
  return { calls, outputs, streamed };
}
