repository: python-semver/python-semver
use: tuning
application: false
cases:
  - name: equality-with-none-raises
    kind: regression
    commit: 21f87f6403b10bc262ece0f540be043ceef51c23
    mended_by: c75737df8e56d494f3837f777d9c5ba238e5d742
    witness: |
      import semver
      semver.VersionInfo(1, 2, 3) == None
  - name: subclass-cannot-be-compared
    kind: regression
    commit: d69e7c44507b389c8148a92a6058da742c479169
    mended_by: 15aa6a67738e05a83a6701decffa2ce601e076ce
    witness: |
      import semver
      class Release(semver.VersionInfo):
          pass
      Release(1, 2, 3) == semver.VersionInfo(1, 2, 3)
