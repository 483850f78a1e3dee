//! The SQL that looks up words in the index.

use std::collections::HashMap;

use rusqlite::params;

use crate::Role;
use crate::database::{Database, IndexError, number};

type Result<T> = std::result::Result<T, IndexError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The passage, with its path and title.
    Text,
    /// What its definition's comment says first.
    Summary,
    /// Its definition's name, or its heading.
    Name,
}

/// What a passage's rank depends on, besides its words.
pub struct Standing {
    pub id: i64,
    /// The first passage of its definition, or else itself.
    pub first: i64,
    pub role: Role,
    pub name_words: usize,
}

impl Database {
    pub fn passage_count(&self) -> Result<usize> {
        let counts: Vec<_> =
            self.rows("SELECT count(*) FROM passages", [], |row| number(row, 0))?;
        Ok(counts[0])
    }

    /// Up to `most` of the passages that have one of these words in this field.
    pub fn holding(&self, field: Field, words: &[&str], most: usize) -> Result<Vec<i64>> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let sql = match field {
            Field::Text => "SELECT rowid FROM words WHERE words MATCH ? LIMIT ?",
            Field::Summary => "SELECT rowid FROM labels WHERE summary MATCH ? LIMIT ?",
            Field::Name => "SELECT rowid FROM labels WHERE name MATCH ? LIMIT ?",
        };
        self.rows(sql, params![any_of(words), most as i64], |row| row.get(0))
    }

    /// The `most` highest BM25 scores for these words, `among` some passages or all.
    pub fn bm25(
        &self,
        words: &[&str],
        among: Option<&[i64]>,
        most: usize,
    ) -> Result<HashMap<i64, f64>> {
        if words.is_empty() {
            return Ok(HashMap::new());
        }
        let sql = "SELECT rowid, -bm25(words, 2.0, 1.0) FROM words WHERE words MATCH ?1
                   AND (?2 IS NULL OR +rowid IN (SELECT value FROM json_each(?2)))
                   ORDER BY 2 DESC, rowid LIMIT ?3";
        let parameters = params![any_of(words), among.map(|ids| format!("{ids:?}")), most as i64];
        self.rows(sql, parameters, |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn standings(&self, ids: &[i64]) -> Result<Vec<Standing>> {
        let sql = "SELECT id, coalesce(first, id), role, name_words FROM passages
                   WHERE id IN (SELECT value FROM json_each(?))";
        self.rows(sql, [format!("{ids:?}")], |row| {
            let role = Role::ALL.get(number(row, 2)?).ok_or(rusqlite::Error::InvalidQuery)?;
            let (id, first) = (row.get(0)?, row.get(1)?);
            Ok(Standing { id, first, role: *role, name_words: number(row, 3)? })
        })
    }
}

/// Quoted, so that no word is FTS5 syntax.
fn any_of(words: &[&str]) -> String {
    let quoted = words.iter().map(|word| format!("\"{}\"", word.replace('"', "\"\"")));
    quoted.collect::<Vec<_>>().join(" OR ")
}
