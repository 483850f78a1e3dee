//! The tools that a model can call. Everything but reading and commenting is a proposal first.

mod approval;
pub mod comments;
mod edit;
mod protected;
mod read;
mod result;
mod schema;
pub mod search;
mod shell;

use std::time::Duration;

use countersign_review::gate::NewProposal;
use countersign_review::proposals::Subject;
use countersign_review::settings::{Settings, ToolScope};
use countersign_workspace::{RUN_VARIABLE, Result};

use self::approval::once_approved;
pub(crate) use self::approval::outcome;
use self::edit::FileEditor;
pub use self::protected::hold_back_abandoned;
pub(crate) use self::read::Reader;
pub(crate) use self::result::{RESULT_LIMIT, ToolResult, capped, untrusted};
pub use self::schema::{ArgType, Arguments, tool};
pub(crate) use self::shell::Shell;
use crate::driver::Driver;
use crate::fetch::Fetch;
use crate::mcp::McpClient;
use crate::models::Tool;
use crate::sandbox::Sandbox;

/// The tools of one run.
pub(crate) struct Toolbox<'a> {
    driver: &'a Driver,
    settings: &'a Settings,
    pub shell: Shell<'a>,
    pub reader: Reader<'a>,
    mcp: McpClient,
}

/// How much a model may do. Each level includes the tools of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// Files, and questions to the developer.
    Read,
    Comment,
    Change,
}

/// What a small model does not need for a small change. Fewer tools make for a shorter prompt and
/// fewer wrong turns. A call of one that was not offered still works.
pub(crate) const NOT_FOR_SMALL_WORK: &[&str] = &[
    "search",
    "fetch",
    "ask_developer",
    "add_comment",
    "plan",
    "replan",
    "complete_step",
    "abort",
];

const MCP_START_LIMIT: Duration = Duration::from_secs(30);
const MCP_CALL_LIMIT: Duration = Duration::from_secs(300);

impl<'a> Toolbox<'a> {
    pub fn new(driver: &'a Driver, settings: &'a Settings, sandbox: Option<&'a Sandbox>) -> Self {
        let (shell, reader) = (Shell::new(driver, sandbox), Reader::for_run(driver));
        Self { driver, settings, shell, reader, mcp: McpClient::default() }
    }

    /// Adds the tools of the MCP servers that the settings name.
    pub async fn connect(&mut self) -> Result<()> {
        let (run, root) = (self.driver.id.to_string(), &self.driver.workspace.root);
        let variables = [(RUN_VARIABLE, &*run)];
        self.mcp = McpClient::connect(&self.settings.mcp, root, &variables, MCP_START_LIMIT).await;
        self.mcp.problems.iter().try_for_each(|problem| self.driver.log(&problem.cause))
    }

    pub async fn close(self) {
        self.mcp.close().await;
    }

    pub fn tools(&self, access: Access) -> Vec<Tool> {
        let mut tools = Reader::tools();
        tools.push(tool(
            "ask_developer",
            "Ask the developer something that the workspace cannot tell you, and wait.",
            &[
                ("question", ArgType::Text, ""),
                ("choices?", ArgType::Texts, "Answers to pick from"),
            ],
        ));
        if access >= Access::Comment {
            tools.extend(comments::tools());
        }
        if access >= Access::Change {
            tools.extend(edit::tools());
            tools.push(shell::describe(self.shell.sandbox.is_some()));
            tools.push(tool(
                "fetch",
                "Fetch a public web page as Markdown. The developer is always asked.",
                &[("url", ArgType::Text, "")],
            ));
            tools.extend(self.mcp.tools.iter().map(|tool| Tool {
                name: tool.name.clone(),
                description: tool.description.clone(),
                schema: tool.schema.clone(),
            }));
        }
        tools
    }

    pub fn has(&self, access: Access, name: &str) -> bool {
        self.tools(access).iter().any(|tool| tool.name == name)
    }

    /// `None` if there is no such tool within `access`.
    pub async fn call(
        &mut self,
        access: Access,
        name: &str,
        given: Arguments<'_>,
    ) -> Option<ToolResult> {
        if !self.has(access, name) {
            return None;
        }
        let mut editor = FileEditor { driver: self.driver, reader: &mut self.reader };
        let result = match name {
            "ask_developer" => self.ask(given).await,
            "add_comment" | "reply_to_comment" | "resolve_comment" => self.comment(name, given),
            "edit_file" => editor.edit_file(given).await,
            "write_file" => editor.write_file(given).await,
            "move_file" | "delete_file" => editor.move_file(name, given).await,
            "run_command" => self.shell.run_command(given, None).await,
            "fetch" => self.fetch(given).await,
            _ => match self.reader.call(name, given).await {
                Some(result) => result,
                None => self.call_server(name, given).await,
            },
        };
        Some(result.unwrap_or_else(|error| {
            self.driver.log(format_args!("{name} failed: {}", error.cause)).ok();
            error.into()
        }))
    }

    fn comment(&self, tool: &str, given: Arguments<'_>) -> Result<ToolResult> {
        let what = comments::call(&self.driver.peer, &self.driver.workspace, tool, given)?;
        self.driver.log(&what)?;
        Ok(ToolResult::Plain(format!("You {what}.")))
    }

    async fn ask(&self, given: Arguments<'_>) -> Result<ToolResult> {
        let (question, choices) = (given.text("question")?.to_owned(), given.texts("choices"));
        let offer = NewProposal::Other(Subject::Question { question, choices });
        outcome(self.driver, &self.driver.propose(offer, None).await?)
    }

    async fn fetch(&self, given: Arguments<'_>) -> Result<ToolResult> {
        let url = given.text("url")?;
        once_approved(self.driver, Subject::Fetch { url: url.to_owned() }, None, async {
            let page = Fetch::new(url, &self.settings.fetch.private).run().await?;
            page.keep_if_research(self.driver).await?;
            Ok(ToolResult::Plain(untrusted(&page.url, &capped(&page.text))))
        })
        .await
    }

    async fn call_server(
        &self,
        name: &str,
        Arguments(arguments): Arguments<'_>,
    ) -> Result<ToolResult> {
        let scope = self.mcp.tool(name).and_then(|tool| tool.scope);
        let subject = Subject::Tool { name: name.to_owned(), arguments: arguments.clone(), scope };
        once_approved(self.driver, subject, None, async {
            let call = self.mcp.call(name, arguments.clone(), MCP_CALL_LIMIT, RESULT_LIMIT);
            let reply = match scope {
                Some(ToolScope::Read) => call.await?,
                _ => self.driver.checkpointed(name, call).await??,
            };
            let text = untrusted(name, &reply.text);
            Ok(match reply.is_error {
                true => ToolResult::Notable(format!("The tool failed.\n{text}")),
                false => ToolResult::Plain(text),
            })
        })
        .await
    }
}
