"""`retinome bundle-classifiers`."""

from pathlib import Path
from typing import Annotated

import typer

from retinome.errors import InvalidInputError
from retinome.runtime.allocator import raise_malloc_thresholds

commands = typer.Typer()


@commands.command()
def bundle_classifiers(
    data: Annotated[
        Path,
        typer.Argument(exists=True, file_okay=False, help="The parent of fundus/."),
    ],
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Rebuild only this classifier.")
    ] = None,
    cache: Annotated[Path, typer.Option(help="The directory of cached masks and results.")] = Path(
        "runs/bundle"
    ),
    jobs: Annotated[int, typer.Option(min=1, help="Processes that analyse the images.")] = 1,
) -> None:
    """Rebuild the bundled classifiers, as is needed after the weights or definitions change.

    One is removed if it does not beat chance, is unstable under resampling, blur or JPEG
    compression, or misses severe disease.
    """
    from retinome.classifiers.loader import BUNDLED_DIRECTORY
    from retinome.training.bundled_classifiers import builder
    from retinome.training.bundled_classifiers.result_cache import ResultCache
    from retinome.training.bundled_classifiers.specifications import CLASSIFIER_SPECS

    raise_malloc_thresholds()
    specs = {spec.name: spec for spec in CLASSIFIER_SPECS}
    if unknown_names := set(only or []) - set(specs):
        raise InvalidInputError(
            f"--only is '{min(unknown_names)}'. Choose from {', '.join(specs)}."
        )
    result_cache = ResultCache(data, cache, jobs)
    for name in only or specs:
        result = builder.build_bundled_classifier(specs[name], result_cache)
        path = BUNDLED_DIRECTORY / f"{name}.json"
        if result.is_accepted:
            path.write_bytes(result.classifier.to_bytes())
        else:
            path.unlink(missing_ok=True)
        typer.echo(builder.format_report(result))
