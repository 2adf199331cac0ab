- steps:
    - call: mcp_tracker_get_ticket
      with: { id: SHOP-41 }
      gives: one hour of grace
    - edit: src/coupon.js
    - call: mcp_tracker_move_ticket
      with: { id: SHOP-41, status: in_review, note: Coupons now last through their final day and an hour more. }
