from slugs import slugify


def url_of(article):
    return f"/articles/{article['id']}/{slugify(article['title'])}"
