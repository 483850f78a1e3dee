// A second window, on a clone that has a pull request.
import { test } from "node:test";
import { gitea } from "../support/forges/gitea.mjs";
import { startVSCode } from "../support/vscode.mjs";
import { world } from "../support/world.mjs";
import { branch } from "./branch.mjs";
import { lastMessage, walk } from "./words.mjs";
import { twoFolders, twoGroups } from "./layouts.mjs";
import { workTrees } from "./work-trees.mjs";
import { pullRequest } from "./pull-request.mjs";

test("in a repository", async (t) => {
  const w = world(t);
  const forge = await gitea(w);
  const code = await startVSCode(w, { settings: { "workbench.editor.alwaysShowEditorActions": true } });
  for (const scenario of [pullRequest, branch, walk, workTrees, lastMessage, twoGroups, twoFolders]) await scenario(code, w, forge);
});
