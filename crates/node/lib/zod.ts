import { z } from "zod/v4";

/** A string that holds a file path. Its schema says `"format": "path"`, so links and quotes are taken off it. */
export function pathString(): z.ZodCustomStringFormat<"path"> {
  return z.stringFormat("path", () => true);
}
