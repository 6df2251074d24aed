repository: pallets/click
use: held-out
application: false
cases:
  - name: prompt-suffix
    kind: regression
    commit: 68b3d4f5b4b752e22e1d7e7ee0c6c02fe8ae1bd5
    mended_by: 812b8000f79c1fbb747a2de5114fc74515558857
    witness: |
      import click
      from click.testing import CliRunner
      @click.command()
      def ask():
          click.prompt("a", prompt_suffix="")
      CliRunner().invoke(ask, input="y\n").output
  - name: path-argument-order
    kind: regression
    commit: e934b4191f897df00d0cc0b216ebf5a63c700a9e
    mended_by: 77dd30f8c54ebbdfbf461cedcd3d1fc1d7673f95
    witness: |
      import click
      click.Path(False, True, True, True).writable
  - name: flag-from-environment
    kind: regression
    commit: 1787497713fa389435ed732c9b26274c3cdc458d
    mended_by: 9caedb9206103dfb5465e1916bc2f13b9c10c0e4
    witness: |
      import click
      from click.testing import CliRunner
      @click.command()
      @click.option("--a", is_flag=True, envvar="A")
      def run(a):
          click.echo(repr(a))
      CliRunner().invoke(run, env={"A": "false"}).output
  - name: flag-with-type
    kind: regression
    commit: b5464b7e065bdfd952b1532880941f1be07e4e2b
    mended_by: 4fd2fea0db423d242aedcae0a5f664efe0a93484
    witness: |
      import click
      from click.testing import CliRunner
      @click.command()
      @click.option("--a", is_flag=True, type=bool)
      def run(a):
          click.echo(repr(a))
      CliRunner().invoke(run, ["--a"]).output
  - name: end-of-input
    kind: regression
    commit: 80efdf6c10c51884416d11b3b575f61157af77fa
    mended_by: 93c6966eb3a575c2b600434d1cc9f4b3aee505ac
    witness: |
      import click
      from click.testing import CliRunner
      @click.command()
      @click.argument("source", type=click.File())
      def show(source):
          for line in source:
              click.echo(line)
      CliRunner().invoke(show, ["-"], input="a\n").exit_code
  - name: default-in-invoke
    kind: regression
    commit: b64ea07128a6368b5f6f93035c75d5693c7ba572
    mended_by: 5fc3423ae54990cec5a8b41d2c7b489da41475b0
    witness: |
      import click
      @click.command()
      @click.option("--a")
      def inner(a):
          return a
      click.Context(inner).invoke(inner)
  - name: colour-of-prompt
    kind: regression
    commit: 2468b70997a6ec27ced4b4867954c90da3f92075
    mended_by: 93ba0075f4881b858b61f89a753c7c10e330027e
    witness: |
      import click
      from click.testing import CliRunner
      @click.command()
      def ask():
          click.confirm(click.style("a", fg="red"))
      CliRunner().invoke(ask, input="y\n").output
  - name: source-in-callback
    kind: regression
    commit: 0f71fe771ceefd5715b3b375c9b2e3a701c0648e
    mended_by: 7d05a59b9d46a415d85937630d1d812cf477f60a
    witness: |
      import click
      from click.testing import CliRunner
      seen = []
      @click.command()
      @click.option("--a", default=1, callback=lambda context, option, value: seen.append(context.get_parameter_source("a")))
      def run(a):
          pass
      CliRunner().invoke(run)
      seen
