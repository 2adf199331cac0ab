def feed_page(db, size, cursor=None):
    """Returns the titles of one page, and the cursor of the next."""
    rows = db.execute(
        "SELECT posted_at, title FROM posts WHERE posted_at < ? ORDER BY posted_at DESC, id DESC LIMIT ?",
        (cursor or "9999-12-31", size + 1),
    ).fetchall()
    page = rows[:size]
    return [title for _, title in page], page[-1][0] if len(rows) > size else None
