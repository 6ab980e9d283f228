"""The `doctor` command."""

import typer

commands = typer.Typer()


@commands.command()
def doctor() -> None:
    """Check the GPU, weights, database, broker and storage, and analyse a sample.

    Run it with the service's settings. It exits with status 1 if a check fails.
    """
    from retinome.settings import Settings
    from retinome_cli.diagnostics import run_checks

    has_error = False
    for name, finding in run_checks(Settings()):
        print(f"{finding.level:<8} {name:<9} {finding.message}", flush=True)
        has_error |= finding.level == "error"
    raise typer.Exit(int(has_error))
