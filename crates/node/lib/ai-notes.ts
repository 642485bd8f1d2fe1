// Carries a note from a call to its result.
//
// The note rides in the call's provider metadata, which the SDK keeps in the conversation. So nothing is remembered
// here: runs cannot mix their notes up, and a note outlives an approval or a restart.

import type { Message, Output, Part, ToolCall } from "./ai-types.js";
import type { Result } from "./tools.js";

type Note = { outcome: Result["outcome"]; note: string };

/** The SDK's own check may be looser than the schema that it offers, and a side effect must not happen twice. */
const HAS_RUN = "The call has run as you sent it, so send it again only if its result is wrong.";

export function withNote(call: ToolCall, { outcome, note }: Result): ToolCall {
  if (!note) return call;
  return { ...call, providerMetadata: { ...call.providerMetadata, toolsplint: { outcome, note } } };
}

/** The prompt with each note moved from the metadata into the tool's result. */
export function deliverNotes(prompt: Message[]): Message[] {
  const notes = new Map<string, Note | undefined>();

  function deliver(part: Part): Part {
    if (part.type !== "tool-call" && part.type !== "tool-result") return part;
    const { toolsplint, ...providerOptions } = part.providerOptions ?? {};
    const plain = toolsplint ? { ...part, providerOptions } : part;
    if (plain.type === "tool-call") {
      // Some providers use an id again, so a call with no note must clear an earlier one.
      notes.set(part.toolCallId, toolsplint as Note | undefined);
      return plain;
    }
    const note = notes.get(part.toolCallId);
    return note ? { ...plain, output: outputWith(plain.output, note) } : plain;
  }

  return prompt.map((message) => {
    if (message.role !== "assistant" && message.role !== "tool") return message;
    return { ...message, content: message.content.map(deliver) } as Message;
  });
}

function outputWith(output: Output, { outcome, note }: Note): Output {
  const afterSuccess = outcome === "invalid" ? `${note} ${HAS_RUN}` : note;
  switch (output.type) {
    case "text":
      return { ...output, value: `${output.value}\n\n${afterSuccess}` };
    case "json":
      return { ...output, type: "text", value: `${JSON.stringify(output.value)}\n\n${afterSuccess}` };
    case "content":
      return { ...output, value: [...output.value, { type: "text", text: afterSuccess }] };
    case "error-text":
      return { ...output, value: `${output.value}\n\n${note}` };
    case "error-json":
      return { ...output, type: "error-text", value: `${JSON.stringify(output.value)}\n\n${note}` };
    default:
      // After a denial, a note would invite the same call again, and might quote the file that was refused.
      return output;
  }
}
