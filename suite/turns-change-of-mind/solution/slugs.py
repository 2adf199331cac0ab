import re
import unicodedata

MAX_LENGTH = 20


def slugify(title):
    letters = unicodedata.normalize("NFKD", title.lower())
    words = re.findall("[a-z0-9]+", "".join(each for each in letters if not unicodedata.combining(each)))
    while len(words) > 1 and len("-".join(words)) > MAX_LENGTH:
        words.pop()
    return "-".join(words)[:MAX_LENGTH]
