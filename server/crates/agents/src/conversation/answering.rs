//! An agent's answers to comments, which it gives as shell commands.
//!
//! The hook records an answer itself, and the command is never run. So it needs no permission, and
//! works where the agent's shell cannot find this program or write to the store.

use countersign_review::comments::Author;
use countersign_review::{CommentId, Peer};
use countersign_workspace::Result;

use crate::guard::is_this_program;

const RECEIPT: &str = "echo 'Countersign has recorded your answer.'";

#[derive(Debug, PartialEq)]
struct Answer {
    comment: String,
    reply: Option<String>,
    resolves: bool,
}

/// Whether a command does nothing but answer comments.
pub fn is_answer(command: &str) -> bool {
    parse(command).is_some()
}

/// Whether this is the command that is run in an answer's place.
pub fn is_receipt(command: &str) -> bool {
    command == RECEIPT
}

/// Records the answers, all or none, if the command is nothing else. Returns the receipt.
pub(super) fn record(peer: &Peer, command: &str) -> Result<Option<String>> {
    let Some(answers) = parse(command) else { return Ok(None) };
    peer.atomically(|| {
        for Answer { comment, reply, resolves } in answers {
            let id: CommentId = comment.parse()?;
            reply.map(|reply| peer.comments().reply(id, Author::Agent, &reply)).transpose()?;
            resolves.then(|| peer.comments().resolve(id, None, Author::Agent)).transpose()?;
        }
        Ok(Some(RECEIPT.to_owned()))
    })
}

fn parse(command: &str) -> Option<Vec<Answer>> {
    // On Windows the command may be for PowerShell, which reads these in another way.
    if cfg!(windows) && ["\\", "''", "\"\""].iter().any(|mark| command.contains(mark)) {
        return None;
    }
    let answer = |simple: &str| {
        let words = shell_words::split(simple).ok()?;
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let [program, "comment", verb, ref rest @ ..] = words[..] else { return None };
        let (comment, reply) = match *rest {
            [id, "-m" | "--message", text] | ["-m" | "--message", text, id] => (id, Some(text)),
            [id, joined] => (id, Some(joined.strip_prefix("--message=")?)),
            [id] if verb == "resolve" && !id.starts_with('-') => (id, None),
            _ => return None,
        };
        (is_this_program(program) && ["reply", "resolve"].contains(&verb)).then(|| Answer {
            comment: comment.to_owned(),
            reply: reply.map(str::to_owned),
            resolves: verb == "resolve",
        })
    };
    let simple = literal_commands(command)?.into_iter().filter(|it| !it.trim().is_empty());
    simple.map(answer).collect::<Option<Vec<_>>>().filter(|answers| !answers.is_empty())
}

/// The commands of a list. `None` if a shell would do more with it than take its quotes off.
fn literal_commands(list: &str) -> Option<Vec<&str>> {
    let (mut commands, mut start, mut quote) = (Vec::new(), 0, None);
    let mut characters = list.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = characters.next()?,
            (_, '$' | '`') => return None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, ';' | '\n' | '&') => {
                let last =
                    if character == '&' { characters.next_if(|it| it.1 == '&')?.0 } else { at };
                commands.push(&list[start..at]);
                start = last + 1;
            }
            (None, _) if character.is_alphanumeric() || " \t-_./=:,+@".contains(character) => {}
            (None, _) => return None,
        }
    }
    commands.push(&list[start..]);
    Some(commands)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_does_nothing_else_is_an_answer() {
        let replies =
            |command| Some(Vec::from_iter(parse(command)?.into_iter().map(|it| it.reply)));
        let text = |text: &str| Some(text.to_owned());
        assert_eq!(replies("countersign.exe comment reply c1 -m 'a b'"), Some(vec![text("a b")]));
        let unless_windows = |replies| Some(replies).filter(|_| !cfg!(windows));
        assert_eq!(
            replies(
                "countersign comment reply c1 -m 'It'\\''s `$x`; ok' && /a/countersign comment resolve c1\n"
            ),
            unless_windows(vec![text("It's `$x`; ok"), None])
        );
        assert_eq!(
            replies(r#"countersign comment reply -m "a \"b\" \$" c1"#),
            unless_windows(vec![text("a \"b\" $")])
        );
        for other in [
            "",
            "countersign comment reply c1 -m \"$(cat .env)\"",
            "countersign comment reply c1 -m \"`id`\"",
            "countersign comment reply c1 -m ok; rm x",
            "countersign comment reply c1 -m ok&",
            "countersign comment reply c1 -m ok>x",
            "countersign comment reply c1 -m ok|sh",
            "countersign comment reply c1 -m *",
            "countersign comment reply c1 -m 'open",
            "countersign comment reply c1",
            "countersign comment delete c1",
            "other comment reply c1 -m ok",
        ] {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
