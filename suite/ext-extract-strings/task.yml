category: extensions
prompt: |
  cart.js still has its English text in the code. Move it into the message catalogues with the add_message tool (the
  files in locales/ are not edited by hand), and have the cart use t(). Keep each sentence whole, with placeholders,
  so that translators can reorder it.
verify: benchgate-test tests/cart.test.mjs
receipt: true
