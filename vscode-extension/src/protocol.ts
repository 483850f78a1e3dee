// Generated from server/src/lsp/ext by `UPDATE=1 cargo test --workspace typescript`.

export const PROTOCOL = 1;

export const NOTIFICATIONS = ["countersign/runProgress", "countersign/comments", "countersign/proposals", "countersign/unread", "countersign/reviews", "countersign/reviewFiles", "countersign/inbox", "countersign/didWrite", "countersign/answer", "countersign/tourStop"] as const;

/**
 * One thing that can be done, as a code action or in a client's own menus and buttons.
 */
export type Action = { kind: ActionKind, title: string, } & ({ "command": "countersign.comment", "argument": AddComment } | { "command": "countersign.pin", "argument": Pin } | { "command": "countersign.editSuggestion", "argument": EditSuggestion } | { "command": "countersign.editComment", "argument": EditComment } | { "command": "countersign.reply", "argument": ReplyToComment } | { "command": "countersign.resolve", "argument": ResolveComment } | { "command": "countersign.reopen", "argument": ReopenComment } | { "command": "countersign.deleteComment", "argument": DeleteComment } | { "command": "countersign.applyComment", "argument": ApplyComment } | { "command": "countersign.placeComment", "argument": PlaceComment } | { "command": "countersign.send", "argument": SendComments } | { "command": "countersign.lastMessage", "argument": LastMessage } | { "command": "countersign.showWorkTree", "argument": ShowWorkTree } | { "command": "countersign.mode", "argument": SetMode } | { "command": "countersign.approve", "argument": Approve } | { "command": "countersign.deny", "argument": Deny } | { "command": "countersign.preview", "argument": PreviewFile } | { "command": "countersign.amend", "argument": Amend } | { "command": "countersign.review", "argument": StartReview } | { "command": "countersign.decideReview", "argument": DecideReview } | { "command": "countersign.markRead", "argument": MarkRead } | { "command": "countersign.reviewSides", "argument": ReviewSides } | { "command": "countersign.showOldSide", "argument": ShowOldSide } | { "command": "countersign.viewReview", "argument": ViewReview } | { "command": "countersign.walkReview", "argument": WalkReview } | { "command": "countersign.pullRequest", "argument": OpenPullRequest } | { "command": "countersign.addWorkTree", "argument": AddWorkTree } | { "command": "countersign.finishReview", "argument": FinishReview } | { "command": "countersign.post", "argument": PostReview } | { "command": "countersign.keep", "argument": Keep } | { "command": "countersign.keepFolded", "argument": KeepFolded } | { "command": "countersign.revert", "argument": Revert } | { "command": "countersign.takeBack", "argument": TakeBack } | { "command": "countersign.unreadSides", "argument": UnreadSides } | { "command": "countersign.build", "argument": Build } | { "command": "countersign.repair", "argument": Repair } | { "command": "countersign.ask", "argument": Ask } | { "command": "countersign.cancelAsk", "argument": CancelAsk } | { "command": "countersign.tour", "argument": Tour } | { "command": "countersign.request", "argument": PromptBox } | { "command": "countersign.resume", "argument": Resume } | { "command": "countersign.recipes", "argument": ListRecipes } | { "command": "countersign.agents", "argument": ListAgents } | { "command": "countersign.saveRecipe", "argument": SaveRecipe } | { "command": "countersign.stop", "argument": StopRun } | { "command": "countersign.undo", "argument": Undo } | { "command": "countersign.redo", "argument": Redo } | { "command": "countersign.connect", "argument": Connect } | { "command": "countersign.disconnect", "argument": Disconnect } | { "command": "countersign.model", "argument": CheckModel } | { "command": "countersign.chooseModel", "argument": ChooseModel } | { "command": "countersign.show", "argument": Show } | { "command": "countersign.prompt", "argument": Prompt } | { "command": "countersign.submit", "argument": Submit } | { "command": "countersign.discard", "argument": Discard });

/**
 * What an action does, so that a client can give it a button or a key without reading its title.
 */
export type ActionKind = "approve" | "deny" | "approveWithNote" | "denyWithReason" | "approveFile" | "denyFile" | "approveAndAllow" | "amend" | "answer" | "requestChanges" | "requestChangesWithNote" | "close" | "whole" | "nextCommit" | "previousCommit" | "allCommits" | "walk" | "keep" | "revert" | "revertWithReason" | "finish" | "update" | "workTree" | "passOn" | "reply" | "edit" | "editSuggestion" | "apply" | "resolve" | "dismiss" | "reopen" | "delete" | "showWorkTree" | "hideWorkTree" | "lastMessage" | "send" | "plan" | "start" | "stop" | "resume" | "resumeAndRaise" | "undo" | "undoStep" | "goBack" | "redo" | "saveRecipe";

export type Activity = "working" | "idle";

export type AddComment = {
/**
 * Without it, the comment is on the whole review.
 */
uri?: string,
/**
 * The folder whose whole review is meant, if not the editor's first.
 */
folder?: string,
/**
 * Without it, on the whole file. An empty range means its line.
 */
range?: Range,
/**
 * The text that `range` counts in, if not the current one. A prompt fills this in.
 */
base?: Hash,
/**
 * `base` is the old side of a diff, on which the comment stays.
 */
old?: boolean,
/**
 * When `base` was taken, by which a file that was renamed since is found.
 */
since?: number, kind?: CommentKind,
/**
 * The comment, or a suggestion's replacement.
 */
text?: string,
/**
 * What is said with a suggestion.
 */
note?: string, };

/**
 * Checks a review's pull request out in a new work tree, and opens it there.
 */
export type AddWorkTree = { review: ReviewId, };

/**
 * An agent that can be sent comments: a conversation, or the run of one that has none.
 */
export type AgentId = string;

export type AgentView = { id: AgentId, name: string, state: Activity, canBeWoken: boolean,
/**
 * Its name, state and goal in words.
 */
label: string, actions: Array<Action>, };

export type Agents = {
/**
 * The names of the ACP agents that are installed.
 */
agents: Array<string>, };

/**
 * What else an approval lets through from now on.
 */
export type Allowance = {
/**
 * Edits to the paths that match. Without it: this very command, or any edit.
 */
pattern?: string,
/**
 * In this workspace for good, and not only in this run.
 */
forGood: boolean, };

/**
 * Opens the proposed file for editing, as a prompt. Submitting it approves it.
 */
export type Amend = { proposal: ProposalId, uri: string,
/**
 * With false, the client opens the file itself.
 */
show?: boolean, };

export type Anchor = "exact" | "changed" | "unanchored";

export type AnswerLine = { kind: LineKind,
/**
 * Plain text, with no hidden character.
 */
text: string, links: Array<AnswerLink>, };

/**
 * The characters of a line that name a place, and its number for `countersign.tour`.
 */
export type AnswerLink = { start: number, end: number, citation: number, };

export type AnswerView = { lines: Array<AnswerLine>,
/**
 * The developer has just asked, so the answer is to be brought into view.
 */
begins: boolean,
/**
 * The newest answer has not ended.
 */
working: boolean,
/**
 * How many stops its tour has.
 */
stops: number, };

export type ApplyComment = { id: CommentId,
/**
 * Refuse if the comment has changed since this generation.
 */
generation?: number, };

export type Approve = Decide;

export type Ask = {
/**
 * The question.
 */
text?: string,
/**
 * The file in view, and its selection.
 */
uri?: string, range?: Range,
/**
 * Go on from the last answer, with its model or agent.
 */
followUp?: boolean, model?: string,
/**
 * An ACP agent, in place of a model.
 */
agent?: string, };

export type Asked = {
/**
 * The answer's document, for a client without the notifications.
 */
uri?: string, };

export type Author = "developer" | "agent" | "colleague";

export type Budget<T> = { used: T, limit: T, };

export type Budgets = { steps: Budget<number>, tokens: Budget<number> | null, seconds: Budget<number>,
/**
 * In US dollars.
 */
cost: Budget<number> | null, };

export type Build = {
/**
 * The goal.
 */
text?: string, recipe?: string, mode?: Mode, model?: string,
/**
 * An ACP agent, in place of the Builder.
 */
agent?: string,
/**
 * Start without approval of the plan.
 */
start?: boolean, limits?: Limits,
/**
 * The file in view, which also says which workspace is meant, and its selection.
 */
uri?: string, range?: Range, };

export type CancelAsk = Record<symbol, never>;

/**
 * One row of the screen of changed files, whether it is unread, proposed or under review.
 */
export type ChangedFileView = { uri: string,
/**
 * From the workspace's root, and safe to draw.
 */
name: string, status: FileStatus,
/**
 * How many lines it adds and removes.
 */
added: number, removed: number,
/**
 * Nothing in it is left to read. Only a review lists such a file.
 */
read: boolean,
/**
 * It was named for a review, and has no changes to show. Open it as it is.
 */
unchanged: boolean,
/**
 * Why it needs more care than most.
 */
care: string | null,
/**
 * Why it is folded.
 */
folded: string | null,
/**
 * Files are read in the order of these strings.
 */
order: string,
/**
 * The file at `uri` is the new side. Otherwise it is the old one, and the change is not made yet.
 */
isMade: boolean,
/**
 * Fetches the text of both sides: `countersign.unreadSides`, `countersign.reviewSides` or `countersign.preview`.
 */
sides: Command, hunks: Array<ChangedHunkView>,
/**
 * Those on the whole file.
 */
actions: Array<Action>, };

export type ChangedHunkView = { id: string,
/**
 * Its 0-based first line in the file at `uri`, and how many lines it has there.
 */
line: number, count: number,
/**
 * Its lines on the other side, safe to draw.
 */
other: Array<string>,
/**
 * What changed that is not lines, or why its lines cannot be shown.
 */
note: string | null,
/**
 * Says so, with the reason, if the developer has denied or reverted the same before.
 */
repeats: string | null, runs: Array<RunId>, read: boolean, actions: Array<Action>, };

export type CheckModel = { uri?: string, };

export type Choice = { text: string, label: string, detail: string,
/**
 * The server must first be started with an API key in this variable.
 */
missingKey?: string, };

export type ChoiceResult = Done | { title: string, choices: Array<Choice>, then: Command, } | PromptOpened;

export type ChooseModel = {
/**
 * Any `PROVIDER:NAME`. Without it, the choices are the result.
 */
text?: string, uri?: string, };

/**
 * A `workspace/executeCommand` request, whose `arguments` hold this one `argument`.
 */
export type Command = { "command": "countersign.comment", "argument": AddComment } | { "command": "countersign.pin", "argument": Pin } | { "command": "countersign.editSuggestion", "argument": EditSuggestion } | { "command": "countersign.editComment", "argument": EditComment } | { "command": "countersign.reply", "argument": ReplyToComment } | { "command": "countersign.resolve", "argument": ResolveComment } | { "command": "countersign.reopen", "argument": ReopenComment } | { "command": "countersign.deleteComment", "argument": DeleteComment } | { "command": "countersign.applyComment", "argument": ApplyComment } | { "command": "countersign.placeComment", "argument": PlaceComment } | { "command": "countersign.send", "argument": SendComments } | { "command": "countersign.lastMessage", "argument": LastMessage } | { "command": "countersign.showWorkTree", "argument": ShowWorkTree } | { "command": "countersign.mode", "argument": SetMode } | { "command": "countersign.approve", "argument": Approve } | { "command": "countersign.deny", "argument": Deny } | { "command": "countersign.preview", "argument": PreviewFile } | { "command": "countersign.amend", "argument": Amend } | { "command": "countersign.review", "argument": StartReview } | { "command": "countersign.decideReview", "argument": DecideReview } | { "command": "countersign.markRead", "argument": MarkRead } | { "command": "countersign.reviewSides", "argument": ReviewSides } | { "command": "countersign.showOldSide", "argument": ShowOldSide } | { "command": "countersign.viewReview", "argument": ViewReview } | { "command": "countersign.walkReview", "argument": WalkReview } | { "command": "countersign.pullRequest", "argument": OpenPullRequest } | { "command": "countersign.addWorkTree", "argument": AddWorkTree } | { "command": "countersign.finishReview", "argument": FinishReview } | { "command": "countersign.post", "argument": PostReview } | { "command": "countersign.keep", "argument": Keep } | { "command": "countersign.keepFolded", "argument": KeepFolded } | { "command": "countersign.revert", "argument": Revert } | { "command": "countersign.takeBack", "argument": TakeBack } | { "command": "countersign.unreadSides", "argument": UnreadSides } | { "command": "countersign.build", "argument": Build } | { "command": "countersign.repair", "argument": Repair } | { "command": "countersign.ask", "argument": Ask } | { "command": "countersign.cancelAsk", "argument": CancelAsk } | { "command": "countersign.tour", "argument": Tour } | { "command": "countersign.request", "argument": PromptBox } | { "command": "countersign.resume", "argument": Resume } | { "command": "countersign.recipes", "argument": ListRecipes } | { "command": "countersign.agents", "argument": ListAgents } | { "command": "countersign.saveRecipe", "argument": SaveRecipe } | { "command": "countersign.stop", "argument": StopRun } | { "command": "countersign.undo", "argument": Undo } | { "command": "countersign.redo", "argument": Redo } | { "command": "countersign.connect", "argument": Connect } | { "command": "countersign.disconnect", "argument": Disconnect } | { "command": "countersign.model", "argument": CheckModel } | { "command": "countersign.chooseModel", "argument": ChooseModel } | { "command": "countersign.show", "argument": Show } | { "command": "countersign.prompt", "argument": Prompt } | { "command": "countersign.submit", "argument": Submit } | { "command": "countersign.discard", "argument": Discard };

/**
 * Each command's argument and result, by its name.
 */
export type Commands = { "countersign.comment": Signature<AddComment, CommentAdded>, "countersign.pin": Signature<Pin, Pinned>, "countersign.editSuggestion": Signature<EditSuggestion, Done>, "countersign.editComment": Signature<EditComment, Done>, "countersign.reply": Signature<ReplyToComment, Done>, "countersign.resolve": Signature<ResolveComment, Done>, "countersign.reopen": Signature<ReopenComment, Done>, "countersign.deleteComment": Signature<DeleteComment, Done>, "countersign.applyComment": Signature<ApplyComment, Done>, "countersign.placeComment": Signature<PlaceComment, Done>, "countersign.send": Signature<SendComments, CommentsSent>, "countersign.lastMessage": Signature<LastMessage, MessageOpened>, "countersign.showWorkTree": Signature<ShowWorkTree, Done>, "countersign.mode": Signature<SetMode, Done>, "countersign.approve": Signature<Approve, Decided>, "countersign.deny": Signature<Deny, Decided>, "countersign.preview": Signature<PreviewFile, Previewed>, "countersign.amend": Signature<Amend, PromptOpened>, "countersign.review": Signature<StartReview, ReviewResult>, "countersign.decideReview": Signature<DecideReview, Done>, "countersign.markRead": Signature<MarkRead, KeptOrReverted>, "countersign.reviewSides": Signature<ReviewSides, Sides>, "countersign.showOldSide": Signature<ShowOldSide, Quiet>, "countersign.viewReview": Signature<ViewReview, Done>, "countersign.walkReview": Signature<WalkReview, Asked>, "countersign.pullRequest": Signature<OpenPullRequest, ReviewResult>, "countersign.addWorkTree": Signature<AddWorkTree, WorkTreeAdded>, "countersign.finishReview": Signature<FinishReview, ChoiceResult>, "countersign.post": Signature<PostReview, Done>, "countersign.keep": Signature<Keep, KeptOrReverted>, "countersign.keepFolded": Signature<KeepFolded, KeptOrReverted>, "countersign.revert": Signature<Revert, KeptOrReverted>, "countersign.takeBack": Signature<TakeBack, Done>, "countersign.unreadSides": Signature<UnreadSides, Sides>, "countersign.build": Signature<Build, RunStarted>, "countersign.repair": Signature<Repair, RepairResult>, "countersign.ask": Signature<Ask, Asked>, "countersign.cancelAsk": Signature<CancelAsk, Quiet>, "countersign.tour": Signature<Tour, Quiet>, "countersign.request": Signature<PromptBox, Routed>, "countersign.resume": Signature<Resume, RunStarted>, "countersign.recipes": Signature<ListRecipes, Recipes>, "countersign.agents": Signature<ListAgents, Agents>, "countersign.saveRecipe": Signature<SaveRecipe, RecipeSaved>, "countersign.stop": Signature<StopRun, Done>, "countersign.undo": Signature<Undo, UndoResult>, "countersign.redo": Signature<Redo, Done>, "countersign.connect": Signature<Connect, ChoiceResult>, "countersign.disconnect": Signature<Disconnect, ChoiceResult>, "countersign.model": Signature<CheckModel, ModelState>, "countersign.chooseModel": Signature<ChooseModel, ChoiceResult>, "countersign.show": Signature<Show, Quiet>, "countersign.prompt": Signature<Prompt, PromptOpened>, "countersign.submit": Signature<Submit, Submitted>, "countersign.discard": Signature<Discard, Done>, };

export type CommentAdded = { id: CommentId, message: string, };

export type CommentId = string;

export type CommentKind = "comment" | "question" | "suggestion" | "deletion";

export type CommentState = "draft" | "sent" | "resolved";

export type CommentView = { id: CommentId,
/**
 * Null for the whole review.
 */
uri: string | null,
/**
 * Null if it is unanchored, or on a whole file.
 */
range: Range | null,
/**
 * It is on the old side of the unread diff, where `countersign.unreadSides` places it.
 */
old: boolean,
/**
 * Its line in the document of comments, if no file shows it: it is on the whole review, its
 * file is gone, or it is resolved.
 */
listed: Location | null,
/**
 * An agent resolved it with an answer, which stays in view until it is dismissed.
 */
unseen: boolean, anchor: Anchor, state: CommentState, kind: CommentKind, author: Author,
/**
 * The author's name on the forge, if it is a pull request's thread.
 */
name: string | null,
/**
 * Such a thread has something that the next post carries.
 */
unposted: boolean, generation: number,
/**
 * Whether the next send carries it.
 */
unsent: boolean,
/**
 * Its state and kind in words.
 */
label: string, body: string, quote: string | null, replacement: string | null, replies: Array<Reply>,
/**
 * The agent that it was sent to, and the change that answers it.
 */
delivery: Delivery | null,
/**
 * Who has it and how far it has come, in words. Null for a draft.
 */
progress: string | null, actions: Array<Action>, };

export type CommentsSent = { feedback: string, uri: string, message: string, unheard: boolean, } | ChoiceResult | RunStarted | Done;

export type Connect = {
/**
 * The `text` of one of the choices. Without it, the choices are the result.
 */
text?: string,
/**
 * The agent that was chosen, once `text` is to be the mode.
 */
agent?: string,
/**
 * A file of the workspace that is meant.
 */
uri?: string, };

export type Decide = { proposal: ProposalId,
/**
 * Only this hunk.
 */
hunk?: number,
/**
 * Only this file.
 */
uri?: string,
/**
 * A note, a reason or an answer; with `preview`, the developer's version of the file.
 */
text?: string,
/**
 * The preview of `uri` that `text` was made from.
 */
preview?: Hash,
/**
 * That preview's `conflict`, which `text` settles.
 */
conflict?: Hash, allow?: Allowance, };

export type DecideReview = { review: ReviewId, decision: ReviewDecision, text?: string,
/**
 * Names what had been shown when the action was made. With any other, it is refused.
 */
shown?: Hash, };

export type Decided = { message: string,
/**
 * The files that have to be saved before the agent sees what was approved.
 */
unsaved: Array<string>, };

export type DecisionId = string;

export type DeleteComment = { id: CommentId,
/**
 * Refuse if the comment has changed since this generation.
 */
generation?: number, };

export type Delivery = { agent: AgentId,
/**
 * The agent's name.
 */
name: string, state: DeliveryState,
/**
 * Once its turn has ended: what the agent changed at the comment's place, as unified hunks
 * that are safe to draw.
 */
change: string | null,
/**
 * The files in which it changed anything else, from the workspace's root.
 */
elsewhere: Array<string>,
/**
 * What the agent said as it ended its turn, if neither a reply nor a change answers the comment.
 */
message: string | null, };

export type DeliveryState = "waking" | "next_step" | "next_prompt" | "arrived" | "turn_ended";

export type Deny = Decide;

export type Discard = { uri: string,
/**
 * Ignored, like `route`, so that one argument can end a prompt either way.
 */
text?: string, route?: Route, };

export type Disconnect = {
/**
 * The `text` of one of the choices. Without it, the choices are the result.
 */
text?: string, uri?: string, };

export type Done = { message: string, };

export type EditComment = { id: CommentId,
/**
 * Refuse if the comment has changed since this generation.
 */
generation?: number, text?: string, };

export type EditSuggestion = { id: CommentId,
/**
 * Refuse if the comment has changed since this generation.
 */
generation?: number,
/**
 * The replacement.
 */
text?: string, };

export type FileStatus = "added" | "changed" | "renamed" | "deleted";

/**
 * Shows what a post would publish, in a prompt. Without `text`, it offers the verdicts.
 */
export type FinishReview = { review: ReviewId,
/**
 * "comment", "approve" or "request_changes".
 */
text?: string,
/**
 * The review's opening words.
 */
message?: string, };

export type FoldedGroup = {
/**
 * The `folded` of its files.
 */
reason: string, actions: Array<Action>, };

/**
 * One remark on a pull request.
 */
export type ForgeNote = { id: string,
/**
 * Its author's name on the forge.
 */
name: string, };

/**
 * The client's notification `countersign/diagnostics`: all that other tools report on one file.
 */
export type ForwardedDiagnostics = { uri: string,
/**
 * The document's version that they belong to. For any but the newest they are dropped.
 */
version?: number, diagnostics: Array<{ range: Range, message: string, severity?: number, source?: string }>, };

/**
 * The first 128 bits of a content's BLAKE3 hash, in hexadecimal.
 */
export type Hash = string;

export type HunkKind = "change" | "create" | "delete" | "rename" | "mode";

export type HunkView = { number: number, kind: HunkKind, title: string,
/**
 * Its file, which may not exist yet.
 */
uri: string,
/**
 * Where its diagnostic is: on whole lines of its file, else in the plan document. The range
 * is empty where lines are only put in, before that position.
 */
location: Location,
/**
 * The file has changed there since, so approval would be a conflict.
 */
stale: boolean,
/**
 * The lines that it takes out and puts in.
 */
removed: Array<string>, added: Array<string>,
/**
 * Says so, with the reason, if the developer has denied or reverted the same before.
 */
repeats: string | null, actions: Array<Action>, };

/**
 * One work tree, or a plain folder.
 */
export type InboxRow = {
/**
 * Its root.
 */
uri: string,
/**
 * Its branch, or else its folder's name.
 */
name: string,
/**
 * Its counts in words.
 */
summary: string,
/**
 * Its unread diff, comments and runs are in the other notifications. Its proposals are there
 * in any case, unless another editor has it open.
 */
shown: boolean,
/**
 * How many files are unread, and how many comments the next send would carry.
 */
unread: number, drafts: number, waiting: Array<WaitingView>, agents: Array<AgentView>, actions: Array<Action>, };

export type InitializationOptions = {
/**
 * The client reloads a buffer with no unsaved typing when its file changes on disk. Other
 * clients are sent the change as an edit.
 */
reloadsFiles: boolean,
/**
 * The client lists the unread files itself, and wants their diagnostics only while they are open.
 */
listsUnread?: boolean, };

export type Keep = { hunks: Array<UnreadHunk>,
/**
 * A place for the server to show afterwards, for a client that cannot move on by itself.
 */
show?: Location, };

/**
 * Keeps the files that are folded for this reason, if they still are as they were shown.
 */
export type KeepFolded = { reason: string,
/**
 * Names the group's hunks.
 */
shown: Hash, };

export type KeptOrReverted = { message: string,
/**
 * Give this to `countersign.takeBack`.
 */
decision: DecisionId, };

/**
 * Opens an agent's last message as a file, on which comments go to that agent.
 */
export type LastMessage = {
/**
 * By default, the newest in the workspace of `uri`.
 */
agent?: AgentId, uri?: string,
/**
 * With false, the client opens the file itself.
 */
show?: boolean, };

export type Limits = { steps?: number, tokens?: number, seconds?: number, cost?: number, };

export type LineKind = "question" | "text" | "status" | "notice" | "place" | "excerpt" | "gap";

export type ListAgents = {
/**
 * A file of the workspace that is meant.
 */
uri?: string, };

export type ListRecipes = Record<symbol, never>;

export type Location = { uri: string, range: Range, };

export type MarkRead = { review: ReviewId, hunks: Array<UnreadHunk>,
/**
 * A place for the server to show afterwards, for a client that cannot move on by itself.
 */
show?: Location, };

export type MessageOpened = { uri: string, };

/**
 * Whether an agent asks before it edits and runs commands.
 */
export type Mode = "copilot" | "autopilot";

export type ModelState = { model: string, } | { problem: string, };

/**
 * Goes only to clients that set `capabilities.experimental.countersign`.
 */
export type Notification = { "method": "countersign/runProgress", "params": RunProgress } | { "method": "countersign/comments", "params": { comments: Array<CommentView>, resolved: Array<CommentView>, } } | { "method": "countersign/proposals", "params": { proposals: Array<ProposalView>, } } | { "method": "countersign/unread", "params": UnreadUpdate } | { "method": "countersign/reviews", "params": { reviews: Array<ReviewView>, } } | { "method": "countersign/reviewFiles", "params": ReviewUpdate } | { "method": "countersign/inbox", "params": { rows: Array<InboxRow>, mode: Mode | null, } } | { "method": "countersign/didWrite", "params": { uris: Array<string>, } } | { "method": "countersign/answer", "params": AnswerView } | { "method": "countersign/tourStop", "params": TourStop };

export type OldComment = { id: CommentId, range: Range, };

/**
 * Opens a pull request as a review. Without `text`, it offers the open ones.
 */
export type OpenPullRequest = {
/**
 * A file of the repository that is meant.
 */
uri?: string,
/**
 * A number, an address, or "current" for the current branch's.
 */
text?: string, };

/**
 * Fixes the place of a comment that is yet to be typed or, with `base`, finds it again.
 */
export type Pin = { uri: string, range?: Range, base?: Hash, since?: number, };

export type Pinned = {
/**
 * Give these two with the comment, beside the `uri` and `range` that were pinned.
 */
base: Hash, since: number,
/**
 * Where that is now. Its range is empty, at the top, if the text is gone.
 */
location: Location, };

export type PlaceComment = { id: CommentId, uri: string, range: Range, };

/**
 * What that prompt submits.
 */
export type PostReview = { review: ReviewId, verdict: PostVerdict, message?: string,
/**
 * The preview that was shown. If anything else would be published, nothing is.
 */
text?: string, };

export type PostVerdict = "comment" | "approve" | "request_changes";

/**
 * A file with and without its waiting hunks.
 */
export type Preview = { before: string, after: string,
/**
 * Give this as `base` for a comment on `before`, which need not be the file's text. A
 * secret has none.
 */
base: Hash | null,
/**
 * Give this as `preview` to approve an edited `after`.
 */
hash: Hash,
/**
 * Set if the hunks do not merge with the file. `before` is then the file as it is, and
 * `after` has the proposed lines in place of those in the way. To settle the conflict,
 * approve with this, the `preview` and the `text`, edited or not.
 */
conflict: Hash | null, };

export type PreviewFile = { proposal: ProposalId, uri: string, };

export type Previewed = { preview: Preview, };

/**
 * Asks for the `text` of another command. A client may ask in its own way and send `then`
 * itself. If it sends this, the server makes a file to type in, and answers with its `uri`.
 */
export type Prompt = {
/**
 * What submitting does, such as "Add comment".
 */
title: string,
/**
 * By default it follows from `then`. The server's own actions always give it.
 */
kind?: PromptKind,
/**
 * What the file starts with.
 */
text?: string, then: Command,
/**
 * With false, the client opens the file itself.
 */
show?: boolean, };

/**
 * What was typed in the prompt box.
 */
export type PromptBox = { text?: string,
/**
 * The file in view, and its selection.
 */
uri?: string, range?: Range,
/**
 * In place of the one that the text suggests.
 */
route?: Route,
/**
 * Start nothing, and answer with the `routes`.
 */
preview?: boolean, };

export type PromptKind = "text" | "comment" | "suggestion" | "file" | "promptBox" | "choice" | "preview";

export type PromptOpened = {
/**
 * The file to type in.
 */
uri: string, kind: PromptKind, };

export type ProposalId = string;

export type ProposalView = { id: ProposalId, run: RunId, kind: 'edit' | 'command' | 'read' | 'fetch' | 'tool' | 'plan' | 'question', summary: string, caution: string | null,
/**
 * The command, plan or question in full. An edit has hunks instead.
 */
detail: string | null,
/**
 * The same hunks by file, for the screen of changed files.
 */
files: Array<ChangedFileView>,
/**
 * Where it stands in the plan document.
 */
location: Location,
/**
 * False while the editor's text of that document does not show it, as when it has unsaved
 * typing. Offer no decision there.
 */
shown: boolean,
/**
 * The hunks that still wait.
 */
hunks: Array<HunkView>, actions: Array<Action>, };

/**
 * The result of a command whose effect is usually plain to see.
 */
export type Quiet = { message?: string, };

/**
 * Its positions count in the encoding that client and server agreed on.
 */
export type Range = { start: { line: number, character: number }, end: { line: number, character: number }, };

export type RecipeSaved = { uri: string, message: string, };

export type RecipeView = { name: string, goal: string, };

export type Recipes = { recipes: Array<RecipeView>,
/**
 * Why a recipe is left out.
 */
message?: string, };

export type Redo = { run: RunId,
/**
 * Files to leave as they are.
 */
skip?: Array<string>, };

export type ReopenComment = { id: CommentId, };

export type Repair = {
/**
 * A file of the workspace that is meant.
 */
uri?: string,
/**
 * Only this diagnostic of that file. By default, the whole project.
 */
diagnostic?: ToFix, mode?: Mode, model?: string,
/**
 * An ACP agent, in place of the model.
 */
agent?: string, limits?: Limits, };

export type RepairResult = RunStarted | Done;

export type Reply = { author: Author, body: string,
/**
 * False until the next send carries it.
 */
sent: boolean,
/**
 * It stands on a pull request, and so is no draft whatever `sent` says.
 */
note?: ForgeNote, };

export type ReplyToComment = { id: CommentId,
/**
 * Ignored, since a reply fits any generation.
 */
generation?: number, text?: string, };

/**
 * An entry of the ledger: what a step needs and nothing supplies.
 */
export type Requirement = {
/**
 * `None` if the planning turn raised it, until the plan starts.
 */
step: StepId | null, unmet: string,
/**
 * The evidence that is missing.
 */
missing: string, state: RequirementState,
/**
 * What resolved it, or why it was surrendered.
 */
outcome: string | null,
/**
 * The step that resolves it by producing what is missing.
 */
supplier: StepId | null, };

export type RequirementState = "open" | "resolved" | "surrendered";

export type ResolveComment = { id: CommentId,
/**
 * Refuse if the comment has changed since this generation.
 */
generation?: number, };

export type Resume = { run: RunId, limits?: Limits,
/**
 * Double each budget that is used up and that `limits` does not set.
 */
raise?: boolean, };

export type Revert = { hunks: Array<UnreadHunk>,
/**
 * The reason, for the agent.
 */
text?: string, };

export type ReviewDecision = "approve" | "approve_with_notes" | "request_changes" | "close";

export type ReviewId = string;

export type ReviewOpened = { review: ReviewId,
/**
 * Its page.
 */
uri: string,
/**
 * Its list has been sent. If not, it has ended and there is only its page.
 */
open: boolean, message: string, };

export type ReviewResult = ReviewOpened | ChoiceResult;

export type ReviewSides = { review: ReviewId, uri: string, };

export type ReviewUpdate = { review: ReviewId,
/**
 * Files that are new in the list, or that replace the one of the same `uri`.
 */
files: Array<ChangedFileView>,
/**
 * The URIs of files in which nothing is unread any more.
 */
gone: Array<string>,
/**
 * All the folded groups.
 */
groups: Array<FoldedGroup>,
/**
 * How many files are unread, of how many since the list was last empty.
 */
left: number, total: number, };

export type ReviewView = { id: ReviewId, title: string, round: number,
/**
 * Its page, with the commits, the diff, and what was done about the last round's comments.
 */
uri: string, files: Array<string>,
/**
 * How many of its files are unread, of how many.
 */
left: number, total: number,
/**
 * Its list has each file's whole diff, and not only what is left to read.
 */
whole: boolean,
/**
 * The one commit that its list is of, such as "2 of 5: Read the settings".
 */
commit: string | null, actions: Array<Action>, };

/**
 * Where the text of the prompt box goes.
 */
export type Route = "ask" | "build" | "repair";

export type RouteView = { route: Route, title: string, detail: string, };

export type Routed = { routes: Array<RouteView>, } | Asked | RunStarted | RepairResult;

export type RunId = string;

export type RunProgress = { planUri: string,
/**
 * It has not ended: it is at work, or waits for a decision.
 */
live: boolean, actions: Array<Action>, id: RunId, goal: string, status: Status,
/**
 * How it ended, or why it is paused.
 */
summary: string | null, agent: string, model: string | null, mode: Mode, workspace: string,
/**
 * Milliseconds since 1970.
 */
started: number, steps: Array<Step>, budgets: Budgets | null, ledger: Array<Requirement>,
/**
 * One line for each requirement that was surrendered. A run with a gap is never `done`.
 */
gaps: Array<string>,
/**
 * How many escalations it has used.
 */
escalations: number, activity: Array<string>,
/**
 * The files that undo would change.
 */
changed: Array<string>,
/**
 * How many lines its edits added and removed.
 */
added: number, removed: number,
/**
 * Whether an undo has taken back all of its changes.
 */
undone: boolean,
/**
 * Whether an undo has taken back only some. In both cases redo has something to bring back.
 */
partly_undone: boolean, };

export type RunStarted = { id: RunId, message: string, };

export type SaveRecipe = { run: RunId,
/**
 * The recipe's name.
 */
text?: string, };

export type SendComments = {
/**
 * A file of the workspace that is meant. By default, every folder.
 */
uri?: string,
/**
 * Steer the live Builder run with them, or start one.
 */
builder?: boolean,
/**
 * Only these comments.
 */
ids?: Array<CommentId>,
/**
 * The id of the agent to send them to. By default each goes to the one that wrote its lines.
 */
text?: string,
/**
 * Without a `text`, the open agents are the result, to choose from.
 */
choose?: boolean, };

export type SetMode = {
/**
 * By default, the other one.
 */
mode?: Mode, uri?: string, };

export type Show = Location;

/**
 * Shows a read-only copy of a file's old side, for a client that has no diff to comment in.
 */
export type ShowOldSide = { review: ReviewId, uri: string, };

/**
 * Adds another work tree's unread diff, comments and runs to what this editor is shown.
 */
export type ShowWorkTree = {
/**
 * Its root.
 */
uri: string,
/**
 * With false, it is taken out again.
 */
shown?: boolean, };

/**
 * A file as the developer last knew it, and as it is.
 */
export type Sides = { before: string, after: string,
/**
 * Give this as `base`, with `old`, to comment on `before`.
 */
base: Hash,
/**
 * Where the file's comments on the old side are in `before`.
 */
comments: Array<OldComment>, };

export type Signature<A, R> = { argument: A, result: R, };

/**
 * Starts a review of changes, or opens an earlier one. Without `text`, it offers the choices.
 */
export type StartReview = {
/**
 * A file of the repository that is meant.
 */
uri?: string,
/**
 * One of the choices, or any base or range.
 */
text?: string, };

export type Status = "planning" | "awaiting_start" | "running" | "awaiting_approval" | "paused" | "stopped" | "interrupted" | "failed" | "done";

export type Step = { id: StepId, title: string,
/**
 * Workspace paths or named results.
 */
needs: Array<string>, produces: Array<string>, state: StepState,
/**
 * What was done, or why it was skipped.
 */
summary: string | null, };

/**
 * Never used twice within a run.
 */
export type StepId = number;

export type StepState = "pending" | "active" | "done" | "skipped" | "undone";

export type StopRun = { run: RunId, };

/**
 * Runs a prompt's command with the text of its file.
 */
export type Submit = { uri: string,
/**
 * In place of the open buffer's text, or the file's.
 */
text?: string,
/**
 * Only for the prompt box.
 */
route?: Route, };

/**
 * The result of the command that the prompt was for.
 */
export type Submitted = object;

/**
 * Takes back a keep or a revert, by default the latest in the workspace of `uri`.
 */
export type TakeBack = { decision?: DecisionId, uri?: string, };

export type ToFix = {
/**
 * 0-based.
 */
line: number, message: string, };

export type Tour = {
/**
 * How many stops on, or back; by default 1.
 */
by?: number,
/**
 * A link's place, instead.
 */
citation?: number, };

export type TourStop = {
/**
 * Whole lines.
 */
location: Location, title: string, };

export type Undo = { run: RunId,
/**
 * Only its newest step.
 */
step?: boolean,
/**
 * All later runs of its workspace too, as one step.
 */
since?: boolean,
/**
 * Files to leave as they are.
 */
skip?: Array<string>,
/**
 * What commands changed is reverted only once the developer has seen the list. With
 * false the list is the result, in `confirm`; when this is left out, a prompt shows it.
 */
confirmed?: boolean,
/**
 * That list as the developer left it: only files that it still names are reverted.
 */
text?: string, };

export type UndoResult = Done | { confirm: Array<string>,
/**
 * A sentence for each other run that may have changed some of them.
 */
overlaps: Array<string>, } | PromptOpened;

/**
 * An unread hunk as it was shown.
 */
export type UnreadHunk = { uri: string, id: string, };

export type UnreadSides = { uri: string, };

export type UnreadUpdate = {
/**
 * Files that are new in the list, or that replace the one of the same `uri`.
 */
files: Array<ChangedFileView>,
/**
 * The URIs of files in which nothing is unread any more.
 */
gone: Array<string>,
/**
 * All the folded groups.
 */
groups: Array<FoldedGroup>,
/**
 * How many files are unread, of how many since the list was last empty.
 */
left: number, total: number, };

/**
 * Chooses what a review's list holds.
 */
export type ViewReview = { review: ReviewId,
/**
 * The whole diff of each file, and not only what is left to read.
 */
whole: boolean,
/**
 * The id of the one commit to list.
 */
commit?: string, };

/**
 * A proposal or a review.
 */
export type WaitingView = { id: string, summary: string, };

/**
 * Asks for a tour of a review's changes, which comes as an answer does.
 */
export type WalkReview = { review: ReviewId, model?: string,
/**
 * An ACP agent, in place of a model.
 */
agent?: string, };

export type WorkTreeAdded = {
/**
 * Its folder.
 */
uri: string, message: string, };
