def feed_page(db, size, cursor=None):
    """Returns the titles of one page, and the cursor of the next."""
    offset = int(cursor or 0)
    rows = db.execute(
        "SELECT title FROM posts ORDER BY posted_at DESC, id DESC LIMIT ? OFFSET ?",
        (size, offset),
    ).fetchall()
    return [title for (title,) in rows], str(offset + size) if len(rows) == size else None
