category: extensions
needs: [python3]
prompt: |
  Notes need a "pinned" column: an integer that is never null and defaults to 0. Notes whose title starts with "!" are
  how people pin things today, so pin those, and drop the "!" from their titles. Start the migration with the
  new_migration tool, which numbers and registers it.
verify: python3 -I -S tests/run.py
receipt: true
