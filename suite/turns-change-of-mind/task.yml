category: turns
needs: [python3]
prompts:
  - |
    Write slugify(title) in slugs.py: lower case, accents removed, and each run of other characters than ASCII letters
    and digits turned into one underscore, with none at either end. Use it for the URL in articles.py.
  - |
    Marketing wants dashes there instead, sorry. Also keep it to 20 characters, dropping whole words from the end
    (but cut the first word if that alone is too long).
verify: python3 -I -S tests/run.py
receipt: true
