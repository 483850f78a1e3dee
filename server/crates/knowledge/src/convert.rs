//! Turns documents into text. Their parsers can panic, hang or fill the memory on an odd file, so
//! each runs in a child process: this program again, as `countersign read-document FORMAT`.

use std::io::{Cursor, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use countersign_text::lines::without_bom;
use countersign_workspace::files::{self, FILE_LIMIT, INPUT_LIMIT};
use countersign_workspace::{Context, Error, Result, fail};
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;

use crate::html_to_markdown;
use countersign_workspace::process::this_program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Pdf,
    Docx,
    Html,
}

pub const COMMAND: &str = "read-document";
pub const TIME_LIMIT: Duration = Duration::from_secs(30);
pub(crate) const PAGE_BREAK: &str = "\u{c}";

impl Format {
    pub fn named(extension: &str) -> Option<Self> {
        match &*extension.to_lowercase() {
            "pdf" => Some(Self::Pdf),
            "docx" => Some(Self::Docx),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            _ => None,
        }
    }

    pub(crate) fn of(path: &Path) -> Option<Self> {
        Self::named(path.extension()?.to_str()?)
    }

    /// Converts a document. Only the child process calls this.
    pub fn to_text(self, bytes: &[u8]) -> Result<String> {
        let text = match self {
            Self::Pdf => {
                let pages = pdf_extract::extract_text_from_mem_by_pages(bytes);
                let pages = pages.context("it is not a readable PDF")?;
                Vec::from_iter(pages.iter().map(|page| page.replace(PAGE_BREAK, "\n")))
                    .join(PAGE_BREAK)
            }
            Self::Docx => docx(bytes).map_err(|error| error.during("it is not a readable DOCX"))?,
            Self::Html => html_to_markdown(&String::from_utf8_lossy(without_bom(bytes)), None)?,
        };
        if text.trim().is_empty() {
            fail!("no text was found in it");
        }
        Ok(text)
    }
}

pub(crate) fn in_child(format: Format, bytes: Vec<u8>) -> Result<String> {
    let mut command = Command::new(this_program()?);
    command.args([COMMAND, &format!("{format:?}")]).env_clear();
    run(command, bytes, TIME_LIMIT)
}

/// The child prints the text, or exits with 1 and prints why there is none.
fn run(mut command: Command, bytes: Vec<u8>, limit: Duration) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().context("cannot start its reader")?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        fail!("cannot reach its reader");
    };
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        // A child that ends early tells why by its status.
        let _ = input.write_all(&bytes);
        drop(input);
        sender.send(files::read_input("its text", output, FILE_LIMIT))
    });
    let late = |_| Err(Error::new(format!("reading it took more than {limit:?}")));
    let text = receiver.recv_timeout(limit).unwrap_or_else(late);
    if text.is_err() {
        let _ = child.kill();
    }
    let status = child.wait().context("cannot wait for its reader")?;
    let text = String::from_utf8_lossy(&text?).into_owned();
    match status.code() {
        Some(0) => Ok(text),
        Some(1) => Err(Error::new(text.trim())),
        _ => fail!("it is broken, or of a kind that its reader cannot take"),
    }
}

/// The paragraphs of the body, with Markdown's marks before headings.
fn docx(bytes: &[u8]) -> Result<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(Error::new)?;
    let part = archive.by_name("word/document.xml").map_err(Error::new)?;
    let xml = files::read_input("its text", part, INPUT_LIMIT)?;
    let xml = String::from_utf8_lossy(without_bom(&xml));
    let mut reader = quick_xml::Reader::from_str(&xml);
    let (mut out, mut in_text, mut in_run) = (String::new(), false, false);
    loop {
        match reader.read_event().map_err(Error::new)? {
            Event::Start(tag) if tag.local_name().into_inner() == "t" => in_text = true,
            Event::Start(tag) if tag.local_name().into_inner() == "r" => in_run = true,
            Event::Start(tag) | Event::Empty(tag) => match tag.local_name().into_inner() {
                "tab" if in_run => out.push('\t'),
                "br" | "cr" => out.push('\n'),
                "noBreakHyphen" => out.push('-'),
                "pStyle" => {
                    let style = tag.attributes_raw().to_lowercase();
                    let after = style.split_once("heading").map(|(_, after)| after);
                    if let Some(level) = after.and_then(|it| it.chars().next()?.to_digit(10)) {
                        out.extend(["#".repeat(level.clamp(1, 6) as usize), " ".to_owned()]);
                    }
                }
                _ => {}
            },
            Event::End(tag) => match tag.local_name().into_inner() {
                "t" => in_text = false,
                "r" => in_run = false,
                "p" => out.push_str("\n\n"),
                _ => {}
            },
            Event::Text(text) if in_text => out.push_str(&text.xml10_content()),
            Event::GeneralRef(name) if in_text => match name.resolve_char_ref() {
                Ok(Some(character)) => out.push(character),
                _ => out.extend(resolve_predefined_entity(&name.xml10_content())),
            },
            Event::Eof => return Ok(out),
            _ => {}
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_hangs_floods_or_crashes_is_given_up() {
        let cause = |script: &str, limit| {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            run(command, vec![0; 1 << 20], Duration::from_millis(limit)).unwrap_err().cause
        };
        assert_eq!(cause("exec sleep 600", 50), "reading it took more than 50ms");
        assert!(cause("exec yes 0<&-", 60_000).contains("larger than the limit of 16 MiB"));
        assert!(cause("kill -9 $$", 60_000).starts_with("it is broken"));
    }
}
