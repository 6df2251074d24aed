"""One evaluator for each kind of body: code on scenarios, a language model, a project's tests."""
