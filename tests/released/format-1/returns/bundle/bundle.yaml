carrier: slot-prompt
model: {name: tiny, url: $RETURNS_URL, protocol: anthropic}
samples: 2
redact: privacy.redact
