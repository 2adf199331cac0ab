def url_of(article):
    return f"/articles/{article['id']}/{article['title'].replace(' ', '%20')}"
