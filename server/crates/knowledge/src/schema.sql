-- A root is the path of something that was added, or empty for the workspace.
CREATE TABLE listings (
  root BLOB NOT NULL,
  folder BLOB NOT NULL,
  listing BLOB NOT NULL,
  PRIMARY KEY (root, folder)
);

CREATE TABLE files (
  id INTEGER PRIMARY KEY,
  root BLOB NOT NULL,
  path BLOB NOT NULL,
  name TEXT NOT NULL,
  extracted INTEGER NOT NULL,
  -- Why it has no passages.
  skipped TEXT,
  UNIQUE (path, root)
);

CREATE TABLE passages (
  id INTEGER PRIMARY KEY,
  file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
  -- Of the text that is embedded.
  hash BLOB NOT NULL,
  page INTEGER,
  start_line INTEGER NOT NULL,
  start_column INTEGER NOT NULL,
  end_line INTEGER NOT NULL,
  end_column INTEGER NOT NULL,
  role INTEGER NOT NULL,
  -- For a later part of a definition, its first passage.
  first INTEGER,
  -- How many words its name has.
  name_words INTEGER NOT NULL,
  title TEXT NOT NULL,
  text TEXT NOT NULL
);
CREATE INDEX passages_by_file ON passages (file, hash);

CREATE VIRTUAL TABLE words USING fts5 (
  title, text, content = '', contentless_delete = 1,
  tokenize = 'porter unicode61 remove_diacritics 2'
);
-- A table of their own keeps the search for a common word in names short.
CREATE VIRTUAL TABLE labels USING fts5 (
  name, summary, content = '', contentless_delete = 1,
  tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER forget_words AFTER DELETE ON passages BEGIN
  DELETE FROM words WHERE rowid = old.id;
  DELETE FROM labels WHERE rowid = old.id;
END;

-- Little-endian 32-bit floats, scaled to length 1.
CREATE TABLE vectors (
  model TEXT NOT NULL,
  hash BLOB NOT NULL,
  vector BLOB NOT NULL,
  PRIMARY KEY (model, hash)
);
