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
---@field kind "text"|"comment"|"suggestion"|"file"|"promptBox"

---@alias countersign.CommentsSent { message: string, feedback?: string }
---@alias countersign.UndoResult { confirm?: string[] }
---@alias countersign.Previewed { preview: { before: string, after: string } }
---@alias countersign.Recipes { recipes: { name: string, goal: string }[] }
---@alias countersign.Routed { routes: { route: string, title: string }[] }

---@class countersign.Comment
---@field id string
---@field uri? string
---@field range? lsp.Range
---@field anchor "exact"|"changed"|"unanchored"
---@field author "developer"|"agent"
---@field generation integer
---@field unsent boolean
---@field label string
---@field body string
---@field quote? string
---@field replacement? string
---@field replies { author: "developer"|"agent", body: string, sent: boolean }[]

---@class countersign.Proposal
---@field id string
---@field run string
---@field kind "edit"|"command"|"read"|"fetch"|"tool"|"plan"|"question"
---@field summary string
---@field caution? string
---@field detail? string
---@field written boolean
---@field location lsp.Location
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

---@class countersign.Review
---@field id string
---@field title string
---@field round integer
---@field uri string
---@field files string[]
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
---@field undone boolean
---@field planUri string
---@field live boolean
---@field actions countersign.Action[]
