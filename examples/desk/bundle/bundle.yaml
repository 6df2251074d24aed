carrier: slot-prompt
model:
  name: smollm2:1.7b
  url: http://127.0.0.1:11434/v1
  max_tokens: 200
  concurrency: 1    # one call already takes every core of a local model
budgets: {wall_s: 300}
redact: privacy.redact
