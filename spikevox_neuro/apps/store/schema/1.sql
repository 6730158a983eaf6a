-- A released schema never changes; the next one is a new file.

CREATE TABLE patients (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    accent TEXT NOT NULL,
    created TEXT NOT NULL
);

CREATE TABLE analyses (
    id TEXT PRIMARY KEY,
    patient_id TEXT REFERENCES patients ON DELETE CASCADE,
    created TEXT NOT NULL,
    summary TEXT NOT NULL,
    result TEXT NOT NULL,
    audio BLOB
);
CREATE INDEX analyses_by_patient ON analyses (patient_id);

CREATE TABLE exercises (
    id TEXT PRIMARY KEY,
    analysis_id TEXT NOT NULL REFERENCES analyses ON DELETE CASCADE,
    created TEXT NOT NULL,
    exercise TEXT NOT NULL
);
CREATE INDEX exercises_by_analysis ON exercises (analysis_id);

-- An attempt is an analysis of a recording of an exercise.
CREATE TABLE attempts (
    analysis_id TEXT PRIMARY KEY REFERENCES analyses ON DELETE CASCADE,
    exercise_id TEXT NOT NULL REFERENCES exercises ON DELETE CASCADE,
    accuracy REAL NOT NULL
);
CREATE INDEX attempts_by_exercise ON attempts (exercise_id);

-- The calculator's word models, as adapted to one user.
CREATE TABLE voice_profiles (
    user TEXT PRIMARY KEY,
    learning INTEGER NOT NULL,
    updated TEXT NOT NULL,
    format INTEGER NOT NULL,
    profile BLOB NOT NULL
);
