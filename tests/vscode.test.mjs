// The packaged extension in real VS Code. Starting that is slow, so the scenarios share a window, and run
// in this order. The last ones need a repository, and have another.
import "./vscode/start.mjs";
import "./vscode/comments.mjs";
import "./vscode/typing.mjs";
import "./vscode/proposals.mjs";
import "./vscode/on-screen.mjs";
import "./vscode/unread.mjs";
import "./vscode/runs.mjs";
import "./vscode/server.mjs";

// A plain import would not wait for the first window, and would come first.
await import("./vscode/repository.mjs");
