---@meta
-- The parts of the server's protocol that the plugin reads. A null arrives as nil.

---@class countersign.Command
---@field command string
---@field argument table

---@class countersign.Action: countersign.Command
---@field title string
---@field kind? string A code action has none.

---@class countersign.Prompt
---@field title string
---@field text? string
---@field ["then"] countersign.Command

---@class countersign.PromptOpened
---@field uri string
---@field kind "text"|"comment"|"suggestion"|"file"|"promptBox"|"preview"

---@alias countersign.CommentsSent { message?: string, feedback?: string, unheard?: boolean }
---@alias countersign.ReviewOpened { review: string, uri: string, open: boolean }
---@alias countersign.UndoResult { confirm?: string[], overlaps: string[] }
---@alias countersign.Choice { text?: string, label: string, detail: string, missingKey?: string }
---@alias countersign.Choices { title: string, choices: countersign.Choice[], then: countersign.Command }
---@alias countersign.Recipes { recipes: { name: string, goal: string }[] }
---@alias countersign.Routed { routes: { route: string, title: string }[] }

---The two texts of a changed file.
---@class countersign.Sides
---@field before string
---@field after string
---@field conflict? string Set if a proposal no longer merges with its file.
---@field base? string Names `before`, for a comment on it.
---@field comments? { id: string, range: lsp.Range }[] Those that are on `before`.

---@alias countersign.Author "developer"|"agent"|"colleague"
---It has a `note` once it stands on the forge.
---@alias countersign.Reply { author: countersign.Author, body: string, sent: boolean, note?: { name: string } }

---@class countersign.Comment
---@field id string
---@field uri? string
---@field range? lsp.Range
---@field listed? lsp.Location Its line in the document of comments, if no file shows it.
---@field old boolean It is on the old side of the unread diff.
---@field unseen boolean An agent resolved it with an answer that has not been dismissed.
---@field anchor "exact"|"changed"|"unanchored"
---@field author countersign.Author
---@field name? string Who wrote it on the forge.
---@field unposted boolean
---@field progress? string Which agent has it, and what has come of it.
---@field delivery? { change?: string, message?: string } The unified diff or the words that answer it.
---@field generation integer
---@field unsent boolean
---@field label string
---@field body string
---@field quote? string
---@field replacement? string
---@field replies countersign.Reply[]
---@field actions countersign.Action[]

---@class countersign.Proposal
---@field id string
---@field run string
---@field kind "edit"|"command"|"read"|"fetch"|"tool"|"plan"|"question"
---@field summary string
---@field caution? string
---@field detail? string
---@field files countersign.ChangedFile[]
---@field location lsp.Location
---@field shown boolean The text of the plan document's buffer shows it at that place.
---@field hunks countersign.Hunk[]
---@field actions countersign.Action[]

---@class countersign.Hunk
---@field number integer
---@field kind "change"|"create"|"delete"|"rename"|"mode"
---@field title string
---@field uri string
---@field location lsp.Location
---@field stale boolean
---@field removed string[]
---@field added string[]
---@field actions countersign.Action[]

---@class countersign.ChangedFile
---@field uri string
---@field name string
---@field status "added"|"changed"|"renamed"|"deleted"
---@field added integer
---@field removed integer
---@field care? string
---@field folded? string
---@field order string
---@field read boolean
---@field unchanged boolean It is under review as it is, and has no diff.
---@field review? string The review that lists it. The plugin sets this.
---@field isMade boolean The file holds the new side, as an unread one does. A proposal's holds the old side.
---@field sides countersign.Command
---@field hunks countersign.Change[]
---@field actions countersign.Action[]

---A hunk of a changed file.
---@class countersign.Change
---@field id string
---@field line integer Its 0-based first line in the file.
---@field count integer How many lines it has there.
---@field other string[] Its lines on the other side.
---@field note? string
---@field read boolean
---@field repeats? string Says that the developer turned this down before.
---@field runs string[]
---@field actions countersign.Action[]
---@field since? number When the plugin first heard of an unread one, in milliseconds.

---@alias countersign.Group { reason: string, actions: countersign.Action[] }

---@class countersign.FilesUpdate
---@field review? string Without it, the files are the unread ones.
---@field files countersign.ChangedFile[]
---@field gone string[]
---@field groups countersign.Group[]
---@field left integer
---@field total integer

---@class countersign.Review
---@field id string
---@field title string
---@field round integer
---@field whole boolean What was read is shown too.
---@field commit? string The one commit that is shown.
---@field uri string
---@field files string[]
---@field actions countersign.Action[]

---@alias countersign.Inbox { rows: countersign.WorkTree[], mode?: "copilot"|"autopilot" }
---@alias countersign.Agent { id: string, state: "working"|"idle", label: string, actions: countersign.Action[] }

---@class countersign.WorkTree
---@field uri string
---@field name string
---@field summary string
---@field unread integer
---@field waiting { id: string, summary: string }[]
---@field agents countersign.Agent[]
---@field actions countersign.Action[]

---@class countersign.Run
---@field id string
---@field goal string
---@field status string
---@field summary? string
---@field agent string
---@field model? string
---@field mode string
---@field started number
---@field steps { title: string, state: string, summary?: string }[]
---@field budgets? table<string, { used: number, limit: number }>
---@field ledger { unmet: string, missing: string, state: string, outcome?: string }[]
---@field gaps string[]
---@field activity string[]
---@field workspace string Its root.
---@field changed string[] The files that an undo would change.
---@field undone boolean
---@field partly_undone boolean
---@field planUri string
---@field live boolean
---@field actions countersign.Action[]
