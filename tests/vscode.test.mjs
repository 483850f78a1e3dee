// The packaged extension in real VS Code. Starting that is slow, so the scenarios share one window,
// and run in this order.
import "./vscode/start.mjs";
import "./vscode/comments.mjs";
import "./vscode/typing.mjs";
import "./vscode/proposals.mjs";
import "./vscode/on-screen.mjs";
import "./vscode/unread.mjs";
import "./vscode/runs.mjs";
import "./vscode/server.mjs";
