category: turns
prompts:
  - Let the to-do list's "add" command take an optional "--due 2026-03-31", and show it in "list" as "Pay rent (due 2026-03-31)".
  - Now an "overdue" command, with lines in the same form. It lists what was due before today, the longest overdue first.
  - One more thing about that command, it should not show what is done. And it must not reorder the main list.
verify: benchgate-test tests/todo.test.mjs
receipt: true
