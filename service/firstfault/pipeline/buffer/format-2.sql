-- From buffer format 1 to 2. A further change needs a new FORMAT in database.py, and a file like this one.

-- The channels through which a destination has taken something. Here and in `cursor`, `signal` may name a side channel.
CREATE TABLE working_route (destination TEXT, signal TEXT, PRIMARY KEY (destination, signal)) WITHOUT ROWID;

-- A closed trace may now be 'awaiting' its end, and then `size` is the space that it takes. For one that is 'kept',
-- `size` is 0 if it has its end, and NULL if nobody has looked.
ALTER TABLE closed ADD COLUMN size INTEGER;

-- An 'expired' trace now keeps a summary in `exported`, which format 1 left NULL. One that ran into a limit has a
-- `size` of -1, and nothing more of it is judged.
