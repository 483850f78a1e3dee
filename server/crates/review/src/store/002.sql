-- What is remembered of an outside agent between its events. `key` is how an event finds it.
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    key TEXT AS (record ->> 'key') STORED
);
CREATE UNIQUE INDEX conversations_by_key ON conversations (key);

-- The contents that are erased once a proposal to change a secret file is over.
CREATE TABLE lent (proposal INTEGER NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (proposal, hash));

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
