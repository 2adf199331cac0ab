agent:
  path: eval-agent
  build: npm ci --ignore-scripts -w eval-agent && npm run build -w eval-agent
  run: eval-agent acp
  protocol: acp
  env:
    EVAL_AGENT_SUBAGENT_MODEL: openai/gpt-5.4-mini
model: openai/gpt-5.5
access:
  models: [openai/gpt-5.4-mini]
suite: suite
