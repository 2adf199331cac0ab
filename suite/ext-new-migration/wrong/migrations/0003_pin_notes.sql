ALTER TABLE notes ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
UPDATE notes SET pinned = 1, title = replace(title, '!', '') WHERE title LIKE '!%';
