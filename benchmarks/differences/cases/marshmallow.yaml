repository: marshmallow-code/marshmallow
commit: 341b927f219205704728c05cd61f04d7e9727523
use: tuning
application: false
# Surviving mutants that were skipped, because no use of public names exposes them: 1
cases:
  - name: pprint-prints-nothing
    kind: mutant
    edits:
      - [src/marshmallow/utils.py, 2653, 2684, "pass"]
    witness: |
      import warnings
      from marshmallow import pprint
      warnings.simplefilter("ignore")
      pprint({"a": 1})
  - name: boolean-timestamp
    kind: mutant
    edits:
      - [src/marshmallow/utils.py, 6084, 6110, ""]
    witness: |
      from marshmallow import Schema, fields
      fields.DateTime("timestamp").deserialize(True)
  - name: top-level-domain-optional
    kind: mutant
    edits:
      - [src/marshmallow/validate.py, 6172, 6176, "False"]
    witness: |
      from marshmallow import validate
      validate.URL()("http://example")
  - name: pop-of-empty-set
    kind: mutant
    edits:
      - [src/marshmallow/orderedset.py, 2303, 2333, "pass"]
    witness: |
      from marshmallow.orderedset import OrderedSet
      OrderedSet().pop()
  - name: root-replaced
    kind: mutant
    edits:
      - [src/marshmallow/fields.py, 14439, 14448, "False"]
    witness: |
      from marshmallow import Schema, fields
      field = fields.Integer()
      field.root = "given"
      Schema.from_dict({"a": field})().fields["a"].root
  - name: version-info-is-none
    kind: mutant
    edits:
      - [src/marshmallow/__init__.py, 2074, 2090, "None"]
    witness: |
      import marshmallow
      marshmallow.__version_info__
  - name: length-equal-zero
    kind: slip
    edits:
      - [src/marshmallow/validate.py, 14290, 14302, ""]
    witness: |
      from marshmallow import validate
      validate.Length(equal=0)("a")
  - name: merged-errors-share-list
    kind: slip
    edits:
      - [src/marshmallow/error_store.py, 1269, 1269, "errors1.extend(errors2)\n            "]
      - [src/marshmallow/error_store.py, 1283, 1293, ""]
    witness: |
      from marshmallow.error_store import merge_errors
      first = ["a"]
      merge_errors(first, ["b"])
      first
  - name: time-fraction-padded-left
    kind: slip
    edits:
      - [src/marshmallow/utils.py, 5567, 5626, "return dt.time(**{k: int(v"]
      - [src/marshmallow/utils.py, 5640, 5658, " if k == \"microsecond\" and len(v) > 1 else "]
      - [src/marshmallow/utils.py, 5688, 5725, "}"]
    witness: |
      from marshmallow import Schema, fields
      fields.Time().deserialize("01:02:03.5")
  - name: zero-places
    kind: slip
    edits:
      - [src/marshmallow/fields.py, 39835, 39853, "1).scaleb(-places"]
      - [src/marshmallow/fields.py, 39865, 39877, ""]
    witness: |
      from marshmallow import Schema, fields
      fields.Decimal(places=0).deserialize("1.7")
  - name: validators-not-copied
    kind: slip
    edits:
      - [src/marshmallow/fields.py, 7507, 7507, "validate if isinstance(validate, list) else "]
    witness: |
      from marshmallow import Schema, fields
      checks = []
      field = fields.Integer(validate=checks)
      checks.append(lambda value: False)
      field.deserialize(1)
  - name: from-dict-changes-argument
    kind: slip
    edits:
      - [src/marshmallow/schema.py, 17536, 17543, ""]
    witness: |
      from marshmallow import Schema, fields
      declared = {"a": fields.Integer()}
      Schema.from_dict(declared)
      list(declared)
  - name: narrower-lookup-errors
    kind: slip
    edits:
      - [src/marshmallow/utils.py, 9230, 9250, "LookupError"]
      - [src/marshmallow/utils.py, 9261, 9277, ""]
    witness: |
      from marshmallow.utils import get_value
      class Row:
          def __getitem__(self, name):
              return getattr(self, name)
      get_value(Row(), "a", 1)
  - name: loads-drops-partial
    kind: slip
    edits:
      - [src/marshmallow/schema.py, 30384, 30401, ""]
    witness: |
      from marshmallow import Schema, fields
      Schema.from_dict({"a": fields.Integer(required=True)})().loads("{}", partial=True)
  - name: rename-private-methods
    kind: refactor
    edits:
      - [src/marshmallow/schema.py, 15801, 15826, "_push_options_down"]
      - [src/marshmallow/schema.py, 18765, 18780, "_attempt"]
      - [src/marshmallow/schema.py, 26279, 26294, "_attempt"]
      - [src/marshmallow/schema.py, 28825, 28833, "_load_or_raise"]
      - [src/marshmallow/schema.py, 30427, 30441, "_check"]
      - [src/marshmallow/schema.py, 32021, 32029, "_load_or_raise"]
      - [src/marshmallow/schema.py, 32249, 32257, "_load_or_raise"]
      - [src/marshmallow/schema.py, 36281, 36306, "_push_options_down"]
      - [src/marshmallow/schema.py, 43212, 43230, "_run_hooks"]
      - [src/marshmallow/schema.py, 43346, 43364, "_run_hooks"]
      - [src/marshmallow/schema.py, 43807, 43825, "_run_hooks"]
      - [src/marshmallow/schema.py, 44018, 44036, "_run_hooks"]
      - [src/marshmallow/schema.py, 45201, 45216, "_attempt"]
      - [src/marshmallow/schema.py, 45859, 45874, "_attempt"]
      - [src/marshmallow/schema.py, 46964, 46978, "_check"]
      - [src/marshmallow/schema.py, 47363, 47377, "_check"]
      - [src/marshmallow/schema.py, 47674, 47692, "_run_hooks"]
  - name: reorder-private-arguments
    kind: refactor
    edits:
      - [src/marshmallow/utils.py, 8782, 8787, ""]
      - [src/marshmallow/utils.py, 8799, 8799, ", obj"]
      - [src/marshmallow/utils.py, 8905, 8910, ""]
      - [src/marshmallow/utils.py, 8926, 8926, ", obj"]
      - [src/marshmallow/utils.py, 9005, 9010, ""]
      - [src/marshmallow/utils.py, 9026, 9026, ", obj"]
      - [src/marshmallow/utils.py, 9082, 9087, ""]
      - [src/marshmallow/utils.py, 9099, 9099, ", obj"]
  - name: dotted-lookup-as-loop
    kind: refactor
    edits:
      - [src/marshmallow/utils.py, 8852, 8885, "for step in keys:\n        obj ="]
      - [src/marshmallow/utils.py, 8910, 8917, "step"]
      - [src/marshmallow/utils.py, 8932, 9056, "return obj"]
  - name: url-patterns-by-lru-cache
    kind: refactor
    edits:
      - [src/marshmallow/validate.py, 89, 89, "import functools\n"]
      - [src/marshmallow/validate.py, 3200, 3214, "_compiled = functools.cache(self._regex_generator)"]
      - [src/marshmallow/validate.py, 5602, 5608, "return self._compiled"]
      - [src/marshmallow/validate.py, 5641, 5855, "\n"]
  - name: extract-data-key
    kind: refactor
    edits:
      - [src/marshmallow/schema.py, 2041, 2041, "\n\ndef _outer_name(field, fallback):\n    return fallback if field.data_key is None else field.data_key\n"]
      - [src/marshmallow/schema.py, 20392, 20392, "_outer_name("]
      - [src/marshmallow/schema.py, 20401, 20449, ","]
      - [src/marshmallow/schema.py, 20459, 20459, ")"]
      - [src/marshmallow/schema.py, 24985, 24985, "_outer_name("]
      - [src/marshmallow/schema.py, 24994, 25042, ","]
      - [src/marshmallow/schema.py, 25052, 25052, ")"]
      - [src/marshmallow/schema.py, 26742, 26742, "_outer_name("]
      - [src/marshmallow/schema.py, 26751, 26799, ","]
      - [src/marshmallow/schema.py, 26810, 26810, ")"]
      - [src/marshmallow/schema.py, 40108, 40108, "_outer_name("]
      - [src/marshmallow/schema.py, 40117, 40170, ", name)"]
      - [src/marshmallow/schema.py, 44811, 44811, "_outer_name("]
      - [src/marshmallow/schema.py, 44820, 44868, ","]
      - [src/marshmallow/schema.py, 44879, 44879, ")"]
  - name: equivalent-date-pattern
    kind: refactor
    edits:
      - [src/marshmallow/utils.py, 3741, 3790, "\\d\\d\\d\\d)-(\\d\\d?)-(\\d\\d?"]
      - [src/marshmallow/utils.py, 5942, 6001, ""]
      - [src/marshmallow/utils.py, 6017, 6020, "map(int, match.groups())"]
  - name: range-by-helpers
    kind: refactor
    edits:
      - [src/marshmallow/validate.py, 11943, 12047, "_is_too_low(value"]
      - [src/marshmallow/validate.py, 12218, 12322, "_is_too_high(value"]
      - [src/marshmallow/validate.py, 12498, 12498, "\n\n    def _is_too_low(self, number):\n        if self.min is None:\n            return False\n        return number < self.min if self.min_inclusive else number <= self.min\n\n    def _is_too_high(self, number):\n        if self.max is None:\n            return False\n        return number > self.max if self.max_inclusive else number >= self.max\n"]
