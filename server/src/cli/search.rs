//! `search`: the passages that best match a query.

use clap::{Args, ValueEnum};
use countersign_builder::runtime::block_on;
use countersign_builder::search::{By, Found, Query};
use countersign_text::visible::{one_line, visible};
use countersign_workspace::Result;

use super::draw::{self, BOLD};
use super::exit::Exit;
use super::index;
use crate::session::Session;

#[derive(Args)]
pub struct SearchArguments {
    /// Words, identifiers or a question; nothing in it is syntax
    #[arg(required = true)]
    query: Vec<String>,
    /// Print [{path, start, end, excerpt}], best first
    #[arg(long)]
    json: bool,
    /// The most passages
    #[arg(long, value_name = "N", default_value_t = Query::new("").limit)]
    limit: usize,
    /// The most tokens in all excerpts together
    #[arg(long, value_name = "N", default_value_t = Query::new("").tokens)]
    tokens: usize,
    /// What ranks the passages; vectors need the embedding_model setting
    #[arg(long, default_value = "both")]
    by: Ranking,
}

#[derive(Clone, Copy, ValueEnum)]
enum Ranking {
    Words,
    Vectors,
    Both,
}

impl SearchArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let by = match self.by {
            Ranking::Words => By::Words,
            Ranking::Vectors => By::Vectors,
            Ranking::Both => By::Both,
        };
        let query =
            Query { text: self.query.join(" "), by, limit: self.limit, tokens: self.tokens };
        let search = index::open(session, index::SKIPS_SHOWN)?;
        let Found { passages, notice, .. } = block_on(search.find(&query))?;
        notice.iter().for_each(|notice| note!("{}", visible(notice)));
        if self.json {
            draw::json(&passages)?;
            return Ok(Exit::Done);
        }
        if passages.is_empty() {
            note!("Nothing was found.");
        } else if search.model.is_none() && by == By::Both {
            note!("Searched by words; the embedding_model setting adds search by meaning.");
        }
        for passage in &passages {
            let citation = one_line(&passage.citation(), usize::MAX);
            say!("{BOLD}{citation}{BOLD:#}\n{}\n", draw::indented(&passage.excerpt));
        }
        Ok(Exit::Done)
    }
}
