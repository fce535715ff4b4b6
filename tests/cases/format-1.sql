-- A store as its first release wrote it, without its images. Never change this file.
BEGIN TRANSACTION;
CREATE TABLE cases (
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
INSERT INTO "cases" VALUES('429b804694a498b2','13570cd6b9543676','64692c3fd7c38267f6b55f5e','[''alone'', ''oval.png'']',1,'64692c3fd7c38267f6b55f5e','{"format":1,"record":{"case":"oval.png","modality":"ultrasound","status":"read","message":"","side":null,"model_name":"made-up","model_version":"","images":[{"file":"oval.png","kind":"ultrasound","view":null,"frame":null,"marks_of":null}],"notes":[],"candidates":[{"marks":[{"file":"oval.png","x":50,"y":55,"box":[30,40,70,70],"score":0.9,"outline":[[30.0,40.0],[70.0,40.0],[70.0,70.0],[30.0,70.0]],"size_mm":[12.0,8.0],"redrawn":false,"found_at":[50.0,55.0,50.0,55.0]}],"importance":0.55,"chances":{"abnormal":0.99,"malignant":0.1,"abnormal_passes":[],"malignant_passes":[]},"terms":{},"pointed":false,"rejected":false,"regrouped":false,"reader_terms":{}}],"breast":null,"attention":[],"rules":{"operating_points":{"98% sensitivity":0.05,"balanced":0.3,"high specificity":0.7},"defer_within":0.1,"mark_from":0.2,"with_reader":null},"site":{},"chosen_point":"balanced","first_opinion":null,"final_opinion":null,"model_seen_first":null,"reader_fields":{}}}',0);
INSERT INTO "cases" VALUES('834dac9f676a0430','13570cd6b9543676','dcce37948bfb137a31a1e544','('''', ''1'')',2,'e34129a0ee0edd888123f600','{"format":1,"record":{"case":"P1_L","modality":"cesm","status":"read","message":"","side":"L","model_name":"made-up","model_version":"","images":[{"file":"P1_L_CC.png","kind":"recombined","view":"CC","frame":null,"marks_of":null},{"file":"P1_L_MLO.png","kind":"recombined","view":"MLO","frame":null,"marks_of":null}],"notes":[],"candidates":[{"marks":[{"file":"P1_L_CC.png","x":50,"y":55,"box":[30,40,70,70],"score":0.9,"outline":[[30.0,40.0],[70.0,40.0],[70.0,70.0],[30.0,70.0]],"size_mm":[12.0,8.0],"redrawn":false,"found_at":[50.0,55.0,50.0,55.0]}],"importance":0.8,"chances":{"abnormal":0.99,"malignant":0.6,"abnormal_passes":[],"malignant_passes":[]},"terms":{},"pointed":false,"rejected":true,"regrouped":false,"reader_terms":{}}],"breast":null,"attention":[],"rules":{"operating_points":{"98% sensitivity":0.05,"balanced":0.3,"high specificity":0.7},"defer_within":0.1,"mark_from":0.2,"with_reader":null},"site":{},"chosen_point":"balanced","first_opinion":null,"final_opinion":null,"model_seen_first":null,"reader_fields":{}}}',0);
CREATE TABLE files (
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
INSERT INTO "files" VALUES(1,'13570cd6b9543676','oval.png','5521df0c01f71c2c06495192840820762fb95ae6d41af44216fc823f815efc5a',NULL,NULL,'{}','[''alone'', ''oval.png'']');
INSERT INTO "files" VALUES(2,'13570cd6b9543676','P1_L_CC.png','d126cc4c210487b2b20e95764da2eaae0f7744bdb76a7bc1c3c35193a58c36d9',NULL,NULL,'{}','('''', ''1'')');
INSERT INTO "files" VALUES(3,'13570cd6b9543676','P1_L_MLO.png','44a8f0225e2c000482e88e03ee99337adbd884950f4488482929724791e1751b',NULL,NULL,'{}','('''', ''1'')');
CREATE TABLE lists (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    purpose TEXT NOT NULL,
    name TEXT NOT NULL,
    operating_point TEXT NOT NULL,
    open_case TEXT NOT NULL DEFAULT '',
    notes TEXT NOT NULL DEFAULT '',  -- what the last upload left out, a line each
    used REAL NOT NULL
);
INSERT INTO "lists" VALUES('13570cd6b9543676','me','worklist','List','balanced','834dac9f676a0430','',1.79823192028843975064e+09);
CREATE TABLE opinions (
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
INSERT INTO "opinions" VALUES(1,'429b804694a498b2','first','3','Dr A','2026-12-25T20:52:00+00:00',1,NULL,NULL);
CREATE TABLE preferences (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
);
INSERT INTO "preferences" VALUES('me','worklist','13570cd6b9543676');
CREATE TABLE seen (
    list_id TEXT NOT NULL REFERENCES lists ON DELETE CASCADE,
    content TEXT NOT NULL,
    PRIMARY KEY (content, list_id)
);
INSERT INTO "seen" VALUES('13570cd6b9543676','5521df0c01f71c2c06495192840820762fb95ae6d41af44216fc823f815efc5a');
INSERT INTO "seen" VALUES('13570cd6b9543676','d126cc4c210487b2b20e95764da2eaae0f7744bdb76a7bc1c3c35193a58c36d9');
INSERT INTO "seen" VALUES('13570cd6b9543676','44a8f0225e2c000482e88e03ee99337adbd884950f4488482929724791e1751b');
CREATE TABLE study_cases (
    case_id TEXT PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
    number INTEGER NOT NULL,  -- the same in every reader's list
    name TEXT NOT NULL,
    patient INTEGER NOT NULL,
    label TEXT NOT NULL
);
CREATE TABLE study_readers (
    name TEXT PRIMARY KEY,
    salt BLOB NOT NULL,
    password_hash BLOB NOT NULL
);
CREATE TABLE unread (
    turn INTEGER PRIMARY KEY AUTOINCREMENT,
    list_id TEXT NOT NULL REFERENCES lists ON DELETE CASCADE,
    tie TEXT NOT NULL,
    failure TEXT NOT NULL DEFAULT '',
    UNIQUE (list_id, tie)
);
CREATE INDEX files_by_content ON files (content);
CREATE INDEX opinions_by_case ON opinions (case_id);
CREATE UNIQUE INDEX one_first_opinion ON opinions (case_id) WHERE stage = 'first';
CREATE TRIGGER opinions_never_change BEFORE UPDATE ON opinions
BEGIN SELECT RAISE(ABORT, 'opinions are only ever added'); END;
CREATE TRIGGER opinions_go_only_with_their_list BEFORE DELETE ON opinions
WHEN EXISTS (SELECT 1 FROM cases WHERE id = OLD.case_id)
BEGIN SELECT RAISE(ABORT, 'opinions are only ever added'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('files',3);
INSERT INTO "sqlite_sequence" VALUES('unread',2);
COMMIT;
PRAGMA user_version = 1;
