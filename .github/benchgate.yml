agent:
  path: eval-agent
  build: npm ci --ignore-scripts -w eval-agent && npm run build -w eval-agent
  run: eval-agent acp
  protocol: acp
model: openai/gpt-5.5
suite: suite
