//! The index's SQLite file: its files, passages and vectors.

use countersign_workspace::platform::os_string;
use countersign_workspace::platform::private_file;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use countersign_text::lines::Position;
use countersign_workspace::{Context, Error};
use rusqlite::{Connection, ErrorCode, Params, Row, Transaction, params};

use crate::chunk::Chunk;
use crate::{Passage, Role, Skipped, Space, Summary, words};

/// Raise it when the schema, the listings, the chunks or the words change.
const FORMAT: u32 = 3;

/// Open only while the index's lock is held.
pub struct Database(Connection);

#[derive(Debug)]
pub enum IndexError {
    Database(rusqlite::Error),
    Outdated,
    Other(Error),
}

type Result<T> = std::result::Result<T, IndexError>;

pub struct IndexedFile<'a> {
    pub root: &'a OsStr,
    pub path: &'a Path,
    pub name: &'a str,
    pub extracted: bool,
    pub role: Role,
}

pub enum Content {
    Pages(Vec<(Option<usize>, Vec<Chunk>)>),
    Skipped(String),
}

/// A file can be indexed under several roots. This SQL condition keeps only the last root's copy.
const SHOWN: &str = "NOT EXISTS (SELECT 1 FROM files other WHERE other.path = files.path AND other.root > files.root)";

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let created = private_file().append(true).create(true).open(path);
        let doing = || format!("cannot open {}", path.display());
        let is_new = created.and_then(|file| file.metadata()).context(doing())?.len() == 0;
        let connection = Connection::open(path)?;
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL;
             PRAGMA foreign_keys = ON; PRAGMA cache_size = -32000; PRAGMA secure_delete = ON;",
        )?;
        if is_new {
            let schema = include_str!("schema.sql");
            let sql = format!("BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;");
            connection.execute_batch(&sql)?;
        }
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            FORMAT => Ok(Self(connection)),
            _ => Err(IndexError::Outdated),
        }
    }

    pub fn begin(&self) -> Result<Transaction<'_>> {
        Ok(self.0.unchecked_transaction()?)
    }

    pub fn listings(&self, root: &OsStr) -> Result<HashMap<OsString, Vec<u8>>> {
        let sql = "SELECT folder, listing FROM listings WHERE root = ?";
        self.rows(sql, [root.as_encoded_bytes()], |row| Ok((os_string(row.get(0)?), row.get(1)?)))
    }

    pub fn put_listing(&self, root: &OsStr, folder: &Path, listing: Option<&[u8]>) -> Result<()> {
        let (root, folder) = (root.as_encoded_bytes(), folder.as_os_str().as_encoded_bytes());
        match listing {
            Some(it) => self.execute("REPLACE INTO listings VALUES (?, ?, ?)", [root, folder, it]),
            None => {
                self.execute("DELETE FROM listings WHERE root = ? AND folder = ?", [root, folder])
            }
        }
    }

    /// Removes every other root.
    pub fn keep_roots(&self, kept: &[&OsStr]) -> Result<()> {
        let sql = "SELECT DISTINCT root FROM listings";
        let roots: Vec<_> = self.rows(sql, [], |row| Ok(os_string(row.get(0)?)))?;
        let mut others = roots.iter().filter(|root| !kept.contains(&root.as_os_str()));
        others.try_for_each(|root| self.remove_root(root))
    }

    pub fn remove_root(&self, root: &OsStr) -> Result<()> {
        let transaction = self.begin()?;
        self.execute("DELETE FROM files WHERE root = ?", [root.as_encoded_bytes()])?;
        self.execute("DELETE FROM listings WHERE root = ?", [root.as_encoded_bytes()])?;
        Ok(transaction.commit()?)
    }

    pub fn has_file(&self, root: &OsStr, path: &Path) -> Result<bool> {
        let key = [path.as_os_str().as_encoded_bytes(), root.as_encoded_bytes()];
        Ok(self.0.prepare_cached("SELECT 1 FROM files WHERE path = ? AND root = ?")?.exists(key)?)
    }

    pub fn remove_file(&self, root: &OsStr, path: &Path) -> Result<()> {
        // A statement that could touch the words makes FTS5 write out all that it has gathered.
        if self.has_file(root, path)? {
            let key = [path.as_os_str().as_encoded_bytes(), root.as_encoded_bytes()];
            self.execute("DELETE FROM files WHERE path = ? AND root = ?", key)?;
        }
        Ok(())
    }

    pub fn add_file(&self, source: &IndexedFile, content: &Content) -> Result<()> {
        let IndexedFile { root, path, name, extracted, role } = *source;
        let (pages, skipped) = match content {
            Content::Pages(pages) => (&pages[..], None),
            Content::Skipped(reason) => (&[][..], Some(reason)),
        };
        let row = params![
            root.as_encoded_bytes(),
            path.as_os_str().as_encoded_bytes(),
            name,
            extracted,
            skipped
        ];
        self.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", row)?;
        let file = self.0.last_insert_rowid();
        let mut first = None;
        for (page, chunks) in pages {
            for Chunk { start, end, section, goes_on, text } in chunks {
                let title = format!("{name} {}", section.title);
                let hash = hash(&to_embed(&title, text));
                let page = page.map(|page| page as i64);
                let [a, b, c, d] =
                    [start.line, start.column, end.line, end.column].map(|n| n as i64);
                let role = role.within(section) as i64;
                let (label, summary) =
                    (words::split(&section.name), words::split(&section.summary));
                let name_words = label.split_whitespace().count() as i64;
                first = first.filter(|_| *goes_on && section.is_definition);
                self.execute(
                    "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    params![file, hash, page, a, b, c, d, role, first, name_words, title, text],
                )?;
                let id = self.0.last_insert_rowid();
                first.get_or_insert(id);
                self.execute(
                    "INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)",
                    params![id, words::split(&title), words::split(text)],
                )?;
                self.execute(
                    "INSERT INTO labels (rowid, name, summary) VALUES (?, ?, ?)",
                    params![id, label, summary],
                )?;
            }
        }
        Ok(())
    }

    pub fn summary(&self) -> Result<Summary> {
        let sql = format!(
            "SELECT count(DISTINCT file), count(*) FROM passages JOIN files ON files.id = file
             WHERE {SHOWN}"
        );
        let counts = |row: &Row| Ok((number(row, 0)?, number(row, 1)?));
        let (files, passages) = self.0.query_row(&sql, [], counts)?;
        let sql = format!(
            "SELECT name, skipped FROM files WHERE skipped NOT NULL AND {SHOWN} ORDER BY 1"
        );
        let skipped =
            self.rows(&sql, [], |row| Ok(Skipped { path: row.get(0)?, reason: row.get(1)? }))?;
        Ok(Summary { files, passages, skipped })
    }

    /// Each passage's cosine with the query, or `None` if it has no vector in this space.
    pub fn similarities(&self, space: &Space, query: &[f32]) -> Result<Vec<(i64, Option<f32>)>> {
        let sql = "SELECT id, vector FROM passages LEFT JOIN vectors
                   ON model = ? AND vectors.hash = passages.hash AND length(vector) = ?";
        let query: Vec<_> = unit(query).collect();
        self.rows(sql, params![space.model, 4 * space.dimensions as i64], |row| {
            let cosine = row.get_ref(1)?.as_blob().ok().map(|bytes| {
                let numbers = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
                numbers.zip(&query).map(|(a, b)| a * b).sum()
            });
            Ok((row.get(0)?, cosine))
        })
    }

    /// `None` if another root shows its file.
    pub fn passage(&self, id: i64) -> Result<Option<Passage>> {
        let sql = format!(
            "SELECT name, start_line, start_column, end_line, end_column, text, extracted, page, path
             FROM passages JOIN files ON files.id = file WHERE passages.id = ? AND {SHOWN}"
        );
        let mut found: Vec<_> = self.rows(&sql, [id], |row| {
            Ok(Passage {
                path: row.get(0)?,
                start: Position { line: number(row, 1)?, column: number(row, 2)? },
                end: Position { line: number(row, 3)?, column: number(row, 4)? },
                excerpt: row.get(5)?,
                extracted: row.get(6)?,
                page: row.get::<_, Option<u32>>(7)?.map(|page| page as usize),
                file: os_string(row.get(8)?).into(),
            })
        })?;
        Ok(found.pop())
    }

    /// Lists the passages that lack a vector, and prunes the vectors once most are unused. Some old
    /// ones stay, since a branch switch brings their text back.
    pub fn unembedded(&self, space: &Space) -> Result<Vec<i64>> {
        self.execute(
            "DELETE FROM vectors
             WHERE (SELECT count(*) FROM vectors) > 2 * (SELECT count(*) FROM passages) + 1000
             AND (model <> ? OR hash NOT IN (SELECT hash FROM passages))",
            [&space.model],
        )?;
        let sql = "SELECT min(id) FROM passages WHERE NOT EXISTS (SELECT 1 FROM vectors
                   WHERE model = ? AND vectors.hash = passages.hash AND length(vector) = ?)
                   GROUP BY hash ORDER BY 1 DESC";
        self.rows(sql, params![space.model, 4 * space.dimensions as i64], |row| row.get(0))
    }

    pub fn texts_to_embed(&self, ids: &[i64]) -> Result<Vec<String>> {
        let sql = "SELECT title, text FROM passages WHERE id IN (SELECT value FROM json_each(?))";
        let text = |row: &Row| Ok(to_embed(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?));
        self.rows(sql, [format!("{ids:?}")], text)
    }

    pub fn keep_vectors(&self, model: &str, texts: &[String], vectors: &[Vec<f32>]) -> Result<()> {
        let transaction = self.begin()?;
        for (text, vector) in texts.iter().zip(vectors) {
            let bytes: Vec<_> = unit(vector).flat_map(f32::to_le_bytes).collect();
            let row = params![model, hash(text), bytes];
            self.execute("REPLACE INTO vectors VALUES (?, ?, ?)", row)?;
        }
        Ok(transaction.commit()?)
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        Ok(self.0.prepare_cached(sql)?.execute(parameters).map(drop)?)
    }

    pub fn rows<T, All: FromIterator<T>>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<All> {
        let mut statement = self.0.prepare_cached(sql)?;
        Ok(statement.query_map(parameters, read)?.collect::<rusqlite::Result<_>>()?)
    }
}

pub fn number(row: &Row, column: usize) -> rusqlite::Result<usize> {
    row.get::<_, u32>(column).map(|number| number as usize)
}

fn to_embed(title: &str, text: &str) -> String {
    format!("{title}\n{text}")
}

fn hash(text: &str) -> Vec<u8> {
    blake3::hash(text.as_bytes()).as_bytes()[..16].to_vec()
}

impl IndexError {
    /// Whether the index file is damaged or outdated, so that rebuilding it would help.
    pub fn is_damage(&self) -> bool {
        use ErrorCode::*;
        match self {
            Self::Database(error) => !matches!(
                error.sqlite_error_code(),
                Some(DiskFull | OutOfMemory | CannotOpen | PermissionDenied | DatabaseBusy)
            ),
            Self::Outdated => true,
            Self::Other(_) => false,
        }
    }

    pub fn into_error(self, path: &Path) -> Error {
        let cause = match self {
            Self::Other(error) => return error,
            Self::Database(error) => error.to_string(),
            Self::Outdated => "it has another version's format".to_owned(),
        };
        Error::new(format!("cannot use the index {}: {cause}", path.display()))
            .hint("see that its disk has room; the file is safe to delete")
    }
}

impl From<rusqlite::Error> for IndexError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl From<Error> for IndexError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// Scaled to length 1, so that a dot product is a cosine.
fn unit(vector: &[f32]) -> impl Iterator<Item = f32> {
    let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt();
    vector.iter().map(move |number| number / length.max(f32::MIN_POSITIVE))
}
