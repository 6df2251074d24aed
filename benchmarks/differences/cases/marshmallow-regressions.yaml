repository: marshmallow-code/marshmallow
use: tuning
application: false
cases:
  - name: datetime-in-list
    kind: regression
    commit: 4cc9ed254cfff4ec2de86ebd60b6f2777bfb459c
    mended_by: f7e8062c5855818fe70786ef46cbfcf8a1d7c365
    witness: |
      from marshmallow import Schema, fields
      class Log(Schema):
          times = fields.List(fields.DateTime())
      Log().dump({})
  - name: none-in-list-of-nested
    kind: regression
    commit: a6fd2b6f759c1b99275f949b7663295f85cc7f27
    mended_by: ee3b16fb3c8575c49fc120f564f526933e668bb4
    witness: |
      from marshmallow import Schema, fields
      class Inner(Schema):
          a = fields.Integer()
      class Outer(Schema):
          rows = fields.List(fields.Nested(Inner, allow_none=True))
      Outer().load({"rows": [None]})
  - name: nested-context-copied
    kind: regression
    commit: d104a5c3a07d97c4f7579be90048faf234bfed4c
    mended_by: 29265fc4831a9b4f1cd895738ba99a9e7895bffc
    witness: |
      import threading
      from marshmallow import Schema, fields
      class Inner(Schema):
          a = fields.Integer()
      class Outer(Schema):
          inner = fields.Nested(Inner(context={"lock": threading.Lock()}))
      Outer().dump({"inner": {"a": 1}})
  - name: field-named-like-a-method
    kind: regression
    commit: 670ae33e7fa4cb5e205f4d905c64ac9d557421f0
    mended_by: af9c3d5c9a325750e22161067426fc021472238c
    witness: |
      from marshmallow import Schema, fields
      class Report(Schema):
          dump = fields.Integer()
      Report().dump({"dump": 1})
