-- What is remembered of an outside agent between its events. `key` is how an event finds it.
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    key TEXT AS (record ->> 'key') STORED,
    open INTEGER AS (record ->> '$.state.presence.activity' <> 'closed') STORED
);
CREATE UNIQUE INDEX conversations_by_key ON conversations (key);

-- Every peer looks for these when it opens the store or is woken.
CREATE INDEX comments_under_way ON comments (open)
    WHERE record ->> '$.delivery.state' <> 'turn_ended';

-- The hunks that were denied or reverted.
CREATE TABLE refusals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    path TEXT AS (record ->> 'path') STORED
);
CREATE INDEX refusals_by_path ON refusals (path);

-- The reverts and undos that an agent has yet to hear of. Every call of a hook asks for its own.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    recipient TEXT AS (record ->> 'to') STORED,
    otherwise_in TEXT AS (record ->> 'otherwise_in') STORED
);

-- The contents that are erased once a proposal to change a secret file is over.
CREATE TABLE lent (proposal INTEGER NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (proposal, hash));

-- What is remembered of a pull request in one workspace.
CREATE TABLE pull_requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    key TEXT AS (record ->> 'key') STORED
);
CREATE UNIQUE INDEX pull_requests_by_key ON pull_requests (key);

-- A build's requirements and escalations, under the id of its run.
CREATE TABLE ledgers (id INTEGER PRIMARY KEY, record TEXT NOT NULL);

INSERT INTO ledgers
SELECT id, json_object(
    'id', record -> 'id',
    'requirements', record -> 'ledger',
    'escalations', json(ifnull(record -> 'escalations', '{"begun": 0, "before": 0}'))
)
FROM runs WHERE json_array_length(record, '$.ledger') > 0 OR record ->> '$.escalations.begun' > 0;

-- What only some runs have moves into their `kind`. A process's start was counted in hundredths
-- of a second.
UPDATE runs SET record = json_set(
    json_remove(
        record, '$.recipe', '$.scope', '$.last_step', '$.budgets', '$.ledger', '$.escalations',
        '$.driver', '$.single'
    ),
    '$.steps', json_object('list', record -> 'steps', 'last_id', ifnull(record ->> 'last_step', 0)),
    '$.kind', json(CASE
        WHEN record ->> 'single' THEN '"patch"'
        WHEN record ->> 'scope' NOT NULL THEN json_object(
            'repair', json_object('budgets', record -> 'budgets', 'scope', record -> 'scope'))
        WHEN record ->> 'budgets' NOT NULL THEN json_object(
            'build', json_object('budgets', record -> 'budgets', 'recipe', record ->> 'recipe'))
        WHEN record ->> '$.driver.agent' NOT NULL THEN json_object(
            'turn', json_object('process', json_object(
                'pid', record ->> '$.driver.agent.process.pid',
                'started', CAST(record ->> '$.driver.agent.process.started' AS INTEGER) / 100)))
        WHEN record ->> 'agent' = 'comment' THEN '"suggestion"'
        ELSE '"exec"'
    END)
);

UPDATE checkpoints SET record = json_set(
    record, '$.keeper.driver.started', CAST(record ->> '$.keeper.driver.started' AS INTEGER) / 100
) WHERE record ->> '$.keeper.driver' NOT NULL;

UPDATE snapshots SET record = json_set(json_remove(record, '$.swept'), '$.updated', record ->> 'swept');

CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    run TEXT AS (record ->> 'run') STORED,
    workspace TEXT AS (record ->> 'workspace') STORED,
    path TEXT AS (record ->> 'path') STORED,
    renamed_from TEXT AS (record ->> 'renamed_from') STORED,
    unread INTEGER AS (record ->> 'unread') STORED,
    revision INTEGER AS (record ->> 'revision') STORED
);
CREATE INDEX edits_by_path ON edits (path);
CREATE INDEX edits_by_run ON edits (run);
CREATE INDEX edits_by_revision ON edits (revision);
CREATE INDEX renaming_edits ON edits (renamed_from) WHERE renamed_from NOT NULL;
CREATE INDEX unread_edits ON edits (workspace, path) WHERE unread;

CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    workspace TEXT AS (record ->> 'workspace') STORED
);
CREATE INDEX decisions_by_workspace ON decisions (workspace);

-- A round belonged to its title.
UPDATE reviews SET record = json_set(record, '$.series', record ->> 'title');

-- What the developer has read of a file in a review. It goes if its keep is taken back.
CREATE TABLE readings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    path TEXT AS (record ->> 'path') STORED,
    decision TEXT AS (record ->> 'decision') STORED
);
CREATE INDEX readings_by_path ON readings (path);

CREATE TABLE offers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    proposal TEXT AS (record ->> '$.made.listed') STORED,
    printed INTEGER AS (record ->> '$.made.printed.time') STORED,
    workspace TEXT AS (record ->> 'workspace') STORED
);

-- Each file of a keep-or-revert proposal becomes an edit. Only its hunks that were decided are read:
-- a withdrawn one was taken off the list by a later run, and never seen.
CREATE TEMP TABLE old_hunks AS
SELECT proposals.id AS proposal, file.key AS file, change.type AS type, change.value AS change,
    proposals.record -> 'verdicts' ->> (
        row_number() OVER (PARTITION BY proposals.id ORDER BY file.key, change.key) - 1
    ) IN ('approved', 'denied') AS decided
FROM proposals, json_each(proposals.record, '$.subject.files') AS file,
    json_each(file.value, '$.changes') AS change
WHERE proposals.record ->> '$.subject.writer' = 'written';

CREATE TEMP TABLE old_edits AS
SELECT proposals.run, file.value AS edited, (
    SELECT json_group_array(json_object('kind', 'read', 'by', NULL, 'part', json(CASE
        WHEN type = 'object' THEN json_object(
            'added', json_array(change -> '$.lines.new'),
            'removed', json_array(change -> '$.lines.old'),
            'file', json('false'))
        WHEN change = 'mode' THEN '{"added": [], "removed": [], "file": true}'
        ELSE '{"added": [{"start": 0, "end": 4294967295}],
               "removed": [{"start": 0, "end": 4294967295}], "file": true}'
    END)))
    FROM old_hunks WHERE proposal = proposals.id AND old_hunks.file = file.key AND decided
) AS marks, EXISTS (
    SELECT 1 FROM old_hunks WHERE proposal = proposals.id AND old_hunks.file = file.key AND NOT decided
) AS unread
FROM proposals, json_each(proposals.record, '$.subject.files') AS file
WHERE proposals.record ->> '$.subject.writer' = 'written'
ORDER BY proposals.id;

-- So does what a run wrote unasked and had not offered yet.
INSERT INTO old_edits
SELECT journal.run, written.value, '[]', true
FROM journal JOIN runs ON journal.run = 'r' || runs.id, json_each(journal.record, '$.writes') AS written
WHERE done AND (journal.record ->> 'origin' = 'policy' OR journal.record ->> '$.origin.command' NOT NULL)
    AND journal.id > ifnull((SELECT entry FROM offered WHERE offered.run = runs.id), 0)
ORDER BY journal.id;

INSERT INTO edits (id, record)
SELECT old_edits.rowid, json_object(
    'id', 'w' || old_edits.rowid,
    'run', old_edits.run,
    'time', runs.record -> 'started',
    'workspace', runs.workspace,
    'path', edited ->> 'path',
    'renamed_from', edited ->> 'renamed_from',
    'before', edited -> 'before',
    'after', edited -> 'after',
    'floor', ifnull(edited ->> 'floor', runs.workspace),
    'marks', json(marks),
    'unread', json(iif(unread, 'true', 'false')),
    'settled', json(iif(unread, 'false', 'true')),
    'revision', old_edits.rowid
)
FROM old_edits JOIN runs ON runs.id = substr(old_edits.run, 2);

DELETE FROM proposals WHERE record ->> '$.subject.writer' = 'written';
DROP TABLE old_hunks;
DROP TABLE old_edits;
DROP TABLE offered;

-- A revert was one of its run's own changes, which undo takes back with the rest.
UPDATE journal SET record = json_set(record, '$.origin', 'decision') WHERE record ->> 'origin' = 'revert';

-- A content is stored once, whatever needs it. With a `size` it is a zlib stream of so many bytes.
-- `stored` is 0 for one that only snapshots have asked for, which is never backed up.
ALTER TABLE contents ADD COLUMN size INTEGER;
CREATE INDEX kept_contents ON contents (hash, stored) WHERE stored > 0;

-- A snapshot is taken anew, unless a command has yet to be compared with it.
DELETE FROM snapshots WHERE record ->> 'workspace' NOT IN (SELECT record ->> 'workspace' FROM checkpoints);
INSERT OR IGNORE INTO contents (hash, stored, bytes)
SELECT hash, 0, bytes FROM copies WHERE snapshot IN (SELECT id FROM snapshots);
DROP TABLE copies;

-- A folder is named by what follows the workspace's root in its path.
ALTER TABLE listings RENAME TO old_listings;
CREATE TABLE listings (
    snapshot INTEGER NOT NULL,
    folder BLOB NOT NULL,
    listing BLOB NOT NULL,
    PRIMARY KEY (snapshot, folder)
) WITHOUT ROWID;
INSERT INTO listings
SELECT snapshot, substr(folder, octet_length(record ->> 'workspace') + 1), listing
FROM old_listings JOIN snapshots ON id = snapshot;
DROP TABLE old_listings;
