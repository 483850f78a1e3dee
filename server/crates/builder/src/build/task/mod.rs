//! A build as a task for the loop: its tools, and what the model is told before each turn.

mod guidance;
mod planning;
mod state;
mod steps;

use countersign_workspace::{Error, Result};

use self::guidance::guidance;
pub(super) use self::state::BuildTask;
use self::state::Stage;
pub(super) use self::steps::conclude;
use super::plan_parser::{self, STEPS};
use super::{changes, prompt};
use crate::driver::Halt;
use crate::models::Tool;
use crate::tools::{Access, ArgType, Arguments, NOT_FOR_SMALL_WORK, ToolResult, tool};
use crate::turns::{Effect, NO_CALL, Task};

impl Task for BuildTask<'_, '_> {
    type Outcome = ();

    fn tools(&self) -> Vec<Tool> {
        let planning = self.stage == Stage::Planning && !self.is_small_goal;
        let mut tools = self.toolbox.tools(if planning { Access::Read } else { self.access });
        let (summary, reason) =
            (("summary", ArgType::Text, "What was done"), ("reason", ArgType::Text, ""));
        // A small goal keeps one list of tools throughout, and so the provider's cache.
        if planning || self.is_small_goal {
            tools.push(tool("plan", "Give the plan.", &[("steps", STEPS, "")]));
        }
        if !planning {
            tools.extend([
                tool("complete_step", "Declare the current step done.", &[summary]),
                tool("finish", "Declare the last step done, and sum up the whole run.", &[summary]),
                tool(
                    "replan",
                    "Replace the current step and all after it. Completed steps stay.",
                    &[("steps?", STEPS, ""), ("reason?", ArgType::Text, "")],
                ),
            ]);
        }
        if self.access == Access::Comment {
            let path = ("path?", ArgType::Text, "Only this file or folder");
            tools.push(tool("read_changes", "Read the uncommitted changes as a diff.", &[path]));
        }
        tools.push(tool(
            "raise_requirement",
            "Say that the work cannot be done from what there is. The step does not complete.",
            &[
                ("unmet", ArgType::Text, "What cannot be done"),
                (
                    "missing",
                    ArgType::Text,
                    "The evidence or input that it would take: a path, if it is a file",
                ),
            ],
        ));
        tools.push(tool("abort", "Give the goal up.", &[reason]));
        if self.is_lean() {
            let is_idle = |name: &str| name.ends_with("_comment") && !self.has_comments;
            tools.retain(|tool| !NOT_FOR_SMALL_WORK.contains(&&*tool.name) && !is_idle(&tool.name));
        }
        tools
    }

    async fn updates(&mut self) -> Result<String, Halt> {
        self.await_start().await?;
        let plan = prompt::plan(self.driver, &self.unblock().await?);
        if self.stage != Stage::Planning && plan != self.last_sent_plan {
            self.updates.push(plan.clone());
            self.last_sent_plan = plan;
        }
        self.queue_comments()?;
        if self.is_lean() {
            self.updates.extend(guidance(self)?);
        }
        Ok(std::mem::take(&mut self.updates).join("\n\n"))
    }

    fn on_reply(&mut self) -> Result<()> {
        self.in_flight.drain(..).try_for_each(|feedback| self.driver.mark_arrived(&feedback))
    }

    async fn call(&mut self, name: &str, given: Arguments<'_>) -> Result<Effect<()>, Halt> {
        let is_work = self.concludes(name)
            || (name == "raise_requirement" && self.is_small_goal && self.stage == Stage::Planning)
            || (self.toolbox.has(self.access, name) && !self.toolbox.has(Access::Read, name));
        if is_work && !self.begin_work().await? {
            return Ok(Effect::Continue(Error::new("the plan was not started").into()));
        }
        let has_started = matches!(self.stage, Stage::Working | Stage::Replanning);
        let reshapes = has_started && matches!(name, "plan" | "replan");
        if (is_work || reshapes) && self.checked()?.blockers() > 0 {
            return Ok(Effect::Continue(
                Error::new("nothing is done while a requirement is open").into(),
            ));
        }
        Ok(match name {
            "replan" if given.0["steps"].is_null() && self.stage != Stage::Planning => {
                self.stage = if has_started { Stage::Replanning } else { self.stage };
                Effect::Continue(ToolResult::Notable(
                    "Call replan with the steps that are left.".to_owned(),
                ))
            }
            "plan" | "replan" => {
                self.plan(plan_parser::from_value(given.0), given.optional("reason")).await?
            }
            "complete_step" | "finish" => self.complete_step(given.optional("summary")).await?,
            "raise_requirement" => self.raise_requirement(given)?,
            "abort" => {
                let reason = given.optional("reason").unwrap_or("it gave no reason");
                return Err(Halt::Aborted(format!("The model gave up: {reason}")));
            }
            "read_changes" if self.access == Access::Comment => {
                self.driver.log("read the uncommitted changes")?;
                let diff = changes::uncommitted(&self.driver.workspace, given.optional("path"));
                Effect::Continue(diff.map_or_else(ToolResult::from, ToolResult::Plain))
            }
            _ => match self.toolbox.call(self.access, name, given).await {
                Some(result) => Effect::Continue(result),
                None => Effect::unknown_tool(name, &self.tools()),
            },
        })
    }

    async fn text(&mut self, text: &str) -> Result<Effect<()>, Halt> {
        let steps = plan_parser::from_text(text);
        Ok(match self.stage {
            Stage::Planning | Stage::Replanning if !steps.is_empty() => {
                self.plan(steps, None).await?
            }
            _ => Effect::Misuse(NO_CALL.to_owned()),
        })
    }

    fn concludes(&self, name: &str) -> bool {
        matches!(name, "complete_step" | "finish")
    }
}
