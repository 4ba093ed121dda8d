-- From buffer format 2 to 3.

-- What the issue store has yet to get. `data` is a MessagePack list of `items` entries: see issues/entries.py.
-- A row's id is the number of entries in it and in all rows before it.
CREATE TABLE store_queue (id INTEGER PRIMARY KEY AUTOINCREMENT, items INTEGER, time REAL, data BLOB);
