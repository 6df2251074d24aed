"""Bodies that are language models, and the texts that callers send to them.

- `evaluator` presses a bundle that has a model, and `calls` bounds what that costs.
- `slot_prompt` is the carrier: it builds the prompt, calls the model and reads the reply.
- `landing` works out which intents a caller's text means.
- `live` answers real callers with the head, and records each turn.
- `residue` groups the texts that did not land, and drafts new intents from them.
"""
