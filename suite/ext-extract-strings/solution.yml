- steps:
    - call: add_message
      with: { key: cart.empty, english: Your cart is empty }
    - call: add_message
      with: { key: cart.remove, english: "Remove {item} from your cart" }
    - edit: src/cart.js
