-- Buffer format 1. A new buffer is made from this and then migrated, like an old one: see format-2.sql.
-- Every `data` column is a serialised OTLP export request. Times are seconds since 1970.

-- What is to be exported. A row's id is the number of items in it and in all rows before it.
CREATE TABLE outbox_traces (id INTEGER PRIMARY KEY AUTOINCREMENT, items INTEGER, time REAL, data BLOB);
CREATE TABLE outbox_logs (id INTEGER PRIMARY KEY AUTOINCREMENT, items INTEGER, time REAL, data BLOB);
CREATE TABLE outbox_metrics (id INTEGER PRIMARY KEY AUTOINCREMENT, items INTEGER, time REAL, data BLOB);
CREATE TABLE cursor (destination TEXT, signal TEXT, position INTEGER, PRIMARY KEY (destination, signal)) WITHOUT ROWID;

-- What one request brought for one trace. `held` counts its spans if they wait for the trace to close, and `cut`
-- names the limit that the trace ran into here.
CREATE TABLE fragment (
    id INTEGER PRIMARY KEY AUTOINCREMENT, trace BLOB, cut TEXT, signal TEXT, held INTEGER, data BLOB
);
CREATE INDEX fragment_by_trace ON fragment (trace);

-- Traces that have closed. `exported` is JSON. A trace with fragments is open if it is not here, or is 'reopened'.
CREATE TABLE closed (trace BLOB UNIQUE, state TEXT, time REAL, last_fragment INTEGER, exported BLOB);
CREATE INDEX closed_by_age ON closed (state, time);

-- Copies of spans and log records whose traces showed no sign of an agent, and an index to them.
CREATE TABLE bystander (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, signal TEXT, data BLOB);
CREATE TABLE generation (last_bystander INTEGER PRIMARY KEY);
CREATE TABLE sighting (generation INTEGER, trace BLOB, bystander INTEGER, PRIMARY KEY (generation, trace, bystander))
    WITHOUT ROWID;

-- An empty table, from_kafka, marks a buffer whose traces were read from Kafka; see borrowed.py.
