- steps:
    - call: new_migration
      with: { name: pin_notes }
      gives: 0003_pin_notes.sql
    - edit: migrations/0003_pin_notes.sql
