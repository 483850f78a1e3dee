//! The contents of secret files that proposals have brought into the store. Each is lent to its
//! proposal, and is erased once that is over, unless an undo or a comment needs it.

use std::collections::HashSet;

use countersign_workspace::{Hash, Result};
use rusqlite::params;

use super::Store;
use super::contents::ONLY_COPIED;
use crate::{ProposalId, RunId};

/// The tables whose records keep a secret content for good, by naming it.
const NEEDED_BY: &[&str] = &["journal", "edits", "comments", "reviews"];

impl Store {
    pub fn lend_secret(&self, proposal: ProposalId, content: &Hash) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO lent VALUES (?, ?)";
        self.execute(sql, params![i64::from(proposal), content.0])
    }

    pub fn has_content(&self, hash: &Hash) -> Result<bool> {
        Ok(!self.values::<bool>("SELECT 1 FROM contents WHERE hash = ?", [&hash.0])?.is_empty())
    }

    pub fn has_ended_loans(&self) -> Result<bool> {
        let has_loans = !self.values::<bool>("SELECT 1 FROM lent LIMIT 1", [])?.is_empty();
        Ok(has_loans && !self.ended_loans()?.is_empty())
    }

    /// Erases the secret contents of the proposals that are over, and returns those proposals. One
    /// that a snapshot lists, and so is in a file that is no secret too, stays only as its copy.
    /// Call [`Self::empty_log`] after the transaction.
    pub fn erase_lent_secrets(
        &self,
        listed: &HashSet<Hash>,
    ) -> Result<Vec<(ProposalId, Option<RunId>)>> {
        let unneeded = format!(
            "hash = ?1 AND NOT ({}) AND NOT EXISTS (SELECT 1 FROM lent WHERE hash = ?1)",
            is_needed("main", "?1")
        );
        self.write(|| {
            let mut ended = Vec::new();
            for (proposal, hash, run) in self.ended_loans()? {
                let sql = "DELETE FROM lent WHERE proposal = ? AND hash = ?";
                self.execute(sql, params![proposal, hash])?;
                let erase = match listed.contains(&Hash(hash.clone())) {
                    true => format!("UPDATE contents SET stored = {ONLY_COPIED} WHERE {unneeded}"),
                    false => format!("DELETE FROM contents WHERE {unneeded}"),
                };
                self.execute(&erase, [hash])?;
                ended.push((proposal.into(), run.map(RunId::from)));
            }
            Ok(ended)
        })
    }

    /// Each with its proposal, its content and its run. A proposal that was not denied whole is
    /// over only with its run, whose agent may yet write the file.
    fn ended_loans(&self) -> Result<Vec<(i64, String, Option<i64>)>> {
        const LOANS: &str = "lent LEFT JOIN proposals ON proposals.id = proposal
                             LEFT JOIN runs ON runs.id = substr(proposals.run, 2)";
        const IS_OVER: &str = "NOT ifnull(waiting, 0) AND (NOT ifnull(live, 0) OR NOT EXISTS (
            SELECT 1 FROM json_each(proposals.record, '$.verdicts')
            WHERE atom NOT IN ('denied', 'conflict')))";
        // An agent that has yet to report an edit is waited for.
        let over = format!(
            "SELECT proposal, hash, runs.id FROM {LOANS} WHERE {IS_OVER}
             AND NOT EXISTS (SELECT 1 FROM conversations WHERE instr(record, hash))"
        );
        self.rows(&over, [], |row| row.try_into())
    }

    /// Deleted bytes are overwritten in the store, but stay in its log until that is emptied.
    pub fn empty_log(&self) -> Result<()> {
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).map(drop)
    }
}

/// SQL for "in the database `schema`, something other than a loan needs the content `hash`". A
/// proposal does where it has the same content in a file that is no secret, such as a sample.
pub(super) fn is_needed(schema: &str, hash: &str) -> String {
    let names = |table: &str, condition: &str| {
        format!("EXISTS (SELECT 1 FROM {schema}.{table} WHERE instr(record, {hash}) {condition})")
    };
    let is_no_secret = "AND record ->> 'secret' IS NOT 1";
    let tables = NEEDED_BY.iter().map(|table| names(table, ""));
    Vec::from_iter(tables.chain([names("proposals", is_no_secret)])).join(" OR ")
}
