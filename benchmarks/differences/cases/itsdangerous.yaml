repository: pallets/itsdangerous
commit: 672971d66a2ef9f85151e53283113f33d642dabd
use: held-out
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 0
cases:
  - name: condition-serializer-216
    kind: mutant
    edits:
      - [src/itsdangerous/serializer.py, 8572, 8590, "True"]
    witness: |
      import itsdangerous as its
      import pickle
      type(its.Serializer("k", serializer=pickle).dumps(1))
  - name: condition-serializer-252
    kind: mutant
    edits:
      - [src/itsdangerous/serializer.py, 9956, 9974, "True"]
    witness: |
      import itsdangerous as its
      import pickle
      its.Serializer("k").load_payload(pickle.dumps(1), serializer=pickle)
  - name: statement-exc-15
    kind: mutant
    edits:
      - [src/itsdangerous/exc.py, 318, 343, "pass"]
    witness: |
      import itsdangerous as its
      its.BadSignature("m", "payload").args
  - name: statement-serializer-211
    kind: mutant
    edits:
      - [src/itsdangerous/serializer.py, 8446, 8469, "pass"]
    witness: |
      import itsdangerous as its
      its.Serializer("k", salt="x").salt
  - name: operator-url-safe-60
    kind: mutant
    edits:
      - [src/itsdangerous/url_safe.py, 1739, 1740, "<="]
    witness: |
      import itsdangerous as its
      [its.URLSafeSerializer("k").dumps("a" * n) for n in range(8, 16)]
  - name: argument-serializer-381
    kind: mutant
    edits:
      - [src/itsdangerous/serializer.py, 14859, 14874, ""]
    witness: |
      import itsdangerous as its
      from freezegun import freeze_time
      s = its.TimedSerializer("k")
      with freeze_time("2020-01-01"):
          signed = s.dumps(1)
      s.loads_unsafe(signed, max_age=5)
  - name: statement-signer-234
    kind: mutant
    edits:
      - [src/itsdangerous/signer.py, 8628, 8653, "pass"]
    witness: |
      import itsdangerous as its
      s = its.Signer("k")
      s.verify_signature("v", s.get_signature("v"))
  - name: empty-salt-falls-back
    kind: slip
    edits:
      - [src/itsdangerous/serializer.py, 11143, 11198, ""]
      - [src/itsdangerous/serializer.py, 11252, 11252, " or self.salt"]
    witness: |
      import itsdangerous as its
      its.Serializer("k").dumps(1, salt="")
  - name: fallback-list-is-shared
    kind: slip
    edits:
      - [src/itsdangerous/serializer.py, 9031, 9036, ""]
      - [src/itsdangerous/serializer.py, 9065, 9066, ""]
    witness: |
      import itsdangerous as its
      its.Serializer("a").fallback_signers.append({"sep": ":"})
      its.Serializer("b").fallback_signers
  - name: file-load-loses-salt
    kind: slip
    edits:
      - [src/itsdangerous/serializer.py, 15509, 15509, "        content = f.read()\n"]
      - [src/itsdangerous/serializer.py, 15542, 15561, "content"]
    witness: |
      import itsdangerous as its
      import io
      s = its.Serializer("k")
      s.load_unsafe(io.StringIO(s.dumps(1, salt="x")), salt="x")
  - name: zero-max-age-is-ignored
    kind: slip
    edits:
      - [src/itsdangerous/timed.py, 4930, 4942, ""]
    witness: |
      import itsdangerous as its
      from freezegun import freeze_time
      s = its.TimestampSigner("k")
      with freeze_time("2020-01-01"):
          signed = s.sign("v")
      s.validate(signed, max_age=0)
  - name: derived-key-goes-stale
    kind: slip
    edits:
      - [src/itsdangerous/signer.py, 6307, 6307, "        self._signing_key: bytes | None = None\n"]
      - [src/itsdangerous/signer.py, 8086, 8089, "if self._signing_key is None:\n            self._signing_key"]
      - [src/itsdangerous/signer.py, 8153, 8156, "self._signing_key"]
    witness: |
      import itsdangerous as its
      s = its.Signer("old")
      s.sign("v")
      s.secret_keys.append(b"new")
      s.sign("v")
  - name: caller-options-overridden
    kind: slip
    edits:
      - [src/itsdangerous/_json.py, 345, 357, "update("]
      - [src/itsdangerous/_json.py, 369, 406, "=False, "]
      - [src/itsdangerous/_json.py, 416, 419, "="]
    witness: |
      import itsdangerous as its
      its.URLSafeSerializer("k", serializer_kwargs={"ensure_ascii": True}).dumps("é")
  - name: zero-bytes-stripped-at-both-ends
    kind: slip
    edits:
      - [src/itsdangerous/encoding.py, 1295, 1301, "strip"]
    witness: |
      import itsdangerous as its
      from itsdangerous.encoding import int_to_bytes
      int_to_bytes(256)
  - name: decode-is-strict
    kind: slip
    edits:
      - [src/itsdangerous/encoding.py, 735, 752, ""]
    witness: |
      import itsdangerous as its
      its.base64_decode("YWJjé")
  - name: reorder-unsafe-arguments
    kind: refactor
    edits:
      - [src/itsdangerous/serializer.py, 14347, 14373, "_try_loads(salt, s"]
      - [src/itsdangerous/serializer.py, 14384, 14402, "_try_loads"]
      - [src/itsdangerous/serializer.py, 14416, 14440, ""]
      - [src/itsdangerous/serializer.py, 14476, 14476, "        s: str | bytes,\n"]
      - [src/itsdangerous/timed.py, 8025, 8051, "_try_loads(salt, s"]
  - name: extract-fallback-resolution
    kind: refactor
    edits:
      - [src/itsdangerous/serializer.py, 11277, 11277, "    def _resolve(self, entry: t.Any) -> t.Any:\n        if isinstance(entry, tuple):\n            return entry\n\n        if isinstance(entry, dict):\n            return self.signer, entry\n\n        return entry, self.signer_kwargs\n\n"]
      - [src/itsdangerous/serializer.py, 11707, 11873, ""]
      - [src/itsdangerous/serializer.py, 11892, 11944, ""]
      - [src/itsdangerous/serializer.py, 11949, 11962, "_resolve(fallback)"]
  - name: verify-with-any
    kind: refactor
    edits:
      - [src/itsdangerous/signer.py, 8663, 8680, "keys = map(self.derive_key,"]
      - [src/itsdangerous/signer.py, 8707, 8771, ")\n        return any("]
      - [src/itsdangerous/signer.py, 8803, 8806, "k"]
      - [src/itsdangerous/signer.py, 8819, 8871, " for k in keys)\n"]
  - name: rpartition-in-unsign
    kind: refactor
    edits:
      - [src/itsdangerous/signer.py, 9019, 9019, "        value, found, sig = signed_value.rpartition(self.sep)\n\n"]
      - [src/itsdangerous/signer.py, 9030, 9039, ""]
      - [src/itsdangerous/signer.py, 9043, 9058, "found"]
      - [src/itsdangerous/signer.py, 9126, 9181, ""]
  - name: rename-key-helpers
    kind: refactor
    edits:
      - [src/itsdangerous/encoding.py, 995, 1011, "_URLSAFE_CHARACTERS"]
      - [src/itsdangerous/serializer.py, 210, 225, "_as_key_list"]
      - [src/itsdangerous/serializer.py, 8376, 8391, "_as_key_list"]
      - [src/itsdangerous/signer.py, 136, 152, "_URLSAFE_CHARACTERS"]
      - [src/itsdangerous/signer.py, 2034, 2049, "_as_key_list"]
      - [src/itsdangerous/signer.py, 2146, 2148, "single ="]
      - [src/itsdangerous/signer.py, 2185, 2227, ""]
      - [src/itsdangerous/signer.py, 2239, 2262, "list(map(want_bytes, [secret_key] if single else"]
      - [src/itsdangerous/signer.py, 2273, 2293, "))"]
      - [src/itsdangerous/signer.py, 5380, 5395, "_as_key_list"]
      - [src/itsdangerous/signer.py, 5474, 5490, "_URLSAFE_CHARACTERS"]
  - name: cache-base64-padding
    kind: refactor
    edits:
      - [src/itsdangerous/encoding.py, 50, 50, "import functools\n"]
      - [src/itsdangerous/encoding.py, 548, 548, "@functools.cache\ndef _padding(remainder: int) -> bytes:\n    return (b\"\", b\"===\", b\"==\", b\"=\")[remainder]\n\n\n"]
      - [src/itsdangerous/encoding.py, 768, 777, "_padding("]
      - [src/itsdangerous/encoding.py, 789, 792, "& 3"]
  - name: early-return-in-dump
    kind: refactor
    edits:
      - [src/itsdangerous/url_safe.py, 1648, 1688, "packed"]
      - [src/itsdangerous/url_safe.py, 1727, 1746, ""]
      - [src/itsdangerous/url_safe.py, 1754, 1756, "len(packed) >= 2"]
      - [src/itsdangerous/url_safe.py, 1770, 1908, "return"]
      - [src/itsdangerous/url_safe.py, 1916, 1923, "base64_encode(packed)"]
      - [src/itsdangerous/url_safe.py, 1940, 1947, "base64_encode(json)"]
