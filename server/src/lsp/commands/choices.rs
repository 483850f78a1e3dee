//! Offers a list to choose from, in the way that the editor can show.

use countersign_text::visible::one_line;
use countersign_workspace::Result;

use super::context::Context;
use super::prompts;
use crate::lsp::ext::{Choice, ChoiceResult, Command, Prompt, PromptKind};

pub fn offer(
    context: &Context,
    title: &str,
    choices: Vec<Choice>,
    then: impl Into<Command>,
) -> Result<ChoiceResult> {
    let title = title.to_owned();
    if !context.editor.is_plain {
        return Ok(ChoiceResult::Offered { title, choices, then: Box::new(then.into()) });
    }
    let line =
        |choice: &Choice| one_line(&format!("{} ({})", choice.text, choice.detail), 200) + "\n";
    let prompt = Prompt::new(title, Some(choices.iter().map(line).collect()), then);
    let prompt = Prompt { kind: Some(PromptKind::Choice), ..prompt };
    prompts::open(context, prompt, "choices.md").map(ChoiceResult::Prompted)
}

/// The choice in a command's `text`, which may be a whole line of the prompt.
pub fn chosen(text: Option<&str>) -> Option<&str> {
    text?.split_whitespace().next()
}
