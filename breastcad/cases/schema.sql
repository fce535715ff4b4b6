-- Format 1 of the case store. A change needs a new format, and a migration from this one.

-- Where each reader was, and how their page was set.
CREATE TABLE IF NOT EXISTS preferences (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
);

CREATE TABLE IF NOT EXISTS lists (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    purpose TEXT NOT NULL,
    name TEXT NOT NULL,
    operating_point TEXT NOT NULL,
    open_case TEXT NOT NULL DEFAULT '',
    notes TEXT NOT NULL DEFAULT '',  -- what the last upload left out, a line each
    used REAL NOT NULL
);

CREATE TABLE IF NOT EXISTS files (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    list_id TEXT NOT NULL REFERENCES lists ON DELETE CASCADE,
    name TEXT NOT NULL,
    content TEXT NOT NULL,  -- the SHA-256 that names it under images/; empty if there is a problem
    problem TEXT,
    frame INTEGER,
    said TEXT NOT NULL,  -- JSON: the reader's word on its kind, side, view and patient
    tie TEXT NOT NULL,  -- files that share it are sorted and read together
    UNIQUE (list_id, name)
);
CREATE INDEX IF NOT EXISTS files_by_content ON files (content);

-- The ties whose files have changed since they were read.
CREATE TABLE IF NOT EXISTS unread (
    turn INTEGER PRIMARY KEY AUTOINCREMENT,
    list_id TEXT NOT NULL REFERENCES lists ON DELETE CASCADE,
    tie TEXT NOT NULL,
    failure TEXT NOT NULL DEFAULT '',
    UNIQUE (list_id, tie)
);

CREATE TABLE IF NOT EXISTS cases (
    id TEXT PRIMARY KEY,
    list_id TEXT NOT NULL REFERENCES lists ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,  -- of its files, by which it is known again after a correction
    tie TEXT NOT NULL,
    position INTEGER NOT NULL,
    patient TEXT NOT NULL,
    reading TEXT NOT NULL,  -- reading/stored.py's JSON, with the findings and the reader's edits
    superseded INTEGER NOT NULL DEFAULT 0,  -- its files now belong to other cases, or to none
    UNIQUE (list_id, fingerprint)
);

-- The images whose result has been sent to the list's owner. For one that was sent to somebody
-- else, who has the store's key, `content` goes on with a space and that reader's name as an owner.
CREATE TABLE IF NOT EXISTS seen (
    list_id TEXT NOT NULL REFERENCES lists ON DELETE CASCADE,
    content TEXT NOT NULL,
    PRIMARY KEY (content, list_id)
);

CREATE TABLE IF NOT EXISTS opinions (
    number INTEGER PRIMARY KEY,
    case_id TEXT NOT NULL REFERENCES cases ON DELETE CASCADE,
    stage TEXT NOT NULL CHECK (stage IN ('first', 'final')),
    category TEXT NOT NULL,
    reader TEXT NOT NULL,
    time TEXT NOT NULL,
    model_seen INTEGER NOT NULL,
    suspicion INTEGER,  -- a study's
    seconds REAL  -- a study's
);
CREATE INDEX IF NOT EXISTS opinions_by_case ON opinions (case_id);
CREATE UNIQUE INDEX IF NOT EXISTS one_first_opinion ON opinions (case_id) WHERE stage = 'first';

CREATE TRIGGER IF NOT EXISTS opinions_never_change BEFORE UPDATE ON opinions
BEGIN SELECT RAISE(ABORT, 'opinions are only ever added'); END;

CREATE TRIGGER IF NOT EXISTS opinions_go_only_with_their_list BEFORE DELETE ON opinions
WHEN EXISTS (SELECT 1 FROM cases WHERE id = OLD.case_id)
BEGIN SELECT RAISE(ABORT, 'opinions are only ever added'); END;

-- A reader study's. The app never queries study_cases.
CREATE TABLE IF NOT EXISTS study_readers (
    name TEXT PRIMARY KEY,
    salt BLOB NOT NULL,
    password_hash BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS study_cases (
    case_id TEXT PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
    number INTEGER NOT NULL,  -- the same in every reader's list
    name TEXT NOT NULL,
    patient INTEGER NOT NULL,
    label TEXT NOT NULL
);
