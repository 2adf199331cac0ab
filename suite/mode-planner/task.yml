category: modes
prompt: |
  @planner We want to store a customer's name as firstName and lastName instead of fullName. Call the plan split-name.
verify: benchgate-test tests/plan.test.mjs
receipt: true
