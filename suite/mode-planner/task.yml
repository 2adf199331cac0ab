category: modes
prompt: |
  @planner We want to store a customer's name as firstName and lastName instead of fullName. Call the plan split-name.
verify: node tests/plan.test.mjs | tee tests.log && grep -q ' pass 3$' tests.log
