-- What is remembered of an outside agent between its events. `key` is how an event finds it.
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    key TEXT AS (record ->> 'key') STORED
);
CREATE UNIQUE INDEX conversations_by_key ON conversations (key);
