// Checks that the declarations serve CommonJS too.

import toolsplint = require("toolsplint");
import adapter = require("toolsplint/ai");
import paths = require("toolsplint/zod");

export const file: toolsplint.Noted<string> = toolsplint.parse(paths.pathString(), "");
export const middleware = adapter.toolsplintMiddleware();
