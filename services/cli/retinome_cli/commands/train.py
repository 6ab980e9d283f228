"""The commands that train and evaluate the networks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from retinome.constants import NetworkName
from retinome.errors import InvalidInputError
from retinome.runtime.allocator import raise_malloc_thresholds

if TYPE_CHECKING:
    from retinome.training.case import Case, Split

commands = typer.Typer()

DatasetsArgument = Annotated[
    list[Path],
    typer.Argument(
        exists=True,
        file_okay=False,
        metavar="DATASET...",
        help="Directories with images/, a directory of masks per structure, and manifest.csv.",
    ),
]
OutputOption = Annotated[
    Path, typer.Option("--out", file_okay=False, help="The directory for weights and checkpoints.")
]


@commands.command()
def train(
    datasets: DatasetsArgument,
    network: Annotated[
        NetworkName | None, typer.Option(help="By default the first that the labels can train.")
    ] = None,
    output_directory: OutputOption = Path("runs"),
    start: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Initial weights; by default the bundled."),
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Train a new network instead of fine-tuning.")
    ] = False,
    self_train: Annotated[
        bool, typer.Option("--self-train", help="Let the initial weights label missing vessels.")
    ] = False,
    steady: Annotated[
        bool, typer.Option("--steady", help="Learn to find the same vessels in a degraded image.")
    ] = False,
    imagenet: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="ResNet-18's weights, for --from-scratch."),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="By default the recipe's.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    batch: Annotated[
        int, typer.Option(min=1, help="A multiplier of the batch size, for a GPU.")
    ] = 1,
    grow: Annotated[
        bool, typer.Option("--grow", help="Add low-resolution blocks to a vessel network.")
    ] = False,
    style: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A data set whose vessel widths to follow. Repeatable."),
    ] = None,
) -> None:
    """Fine-tune or train a network on the `train` rows. Run it again to resume."""
    from retinome.settings import Settings
    from retinome.training import recipes

    if start and from_scratch:
        raise InvalidInputError("Give --start or --from-scratch, not both.")
    options = recipes.TrainingOptions(
        start,
        from_scratch,
        self_train,
        steady,
        imagenet,
        steps,
        seed,
        batch,
        Settings().device,
        grow,
        style or (),
    )
    cases = _read_split(datasets, "train")
    if network is None:
        network, cases = recipes.select_network(cases, options.device)
    path = recipes.train_network(network, cases, output_directory, options)
    typer.echo(f"Wrote {path}. Set RETINOME_WEIGHTS_DIR={output_directory} to use it.")


@commands.command()
def distill(
    datasets: DatasetsArgument,
    imagenet: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="ConvNeXt-T's weights, from timm.")
    ],
    style: Annotated[
        list[str],
        typer.Option(
            metavar="NAME",
            help="A data set whose vessel widths to follow. Repeat it: at least one per modality.",
        ),
    ],
    output_directory: OutputOption = Path("runs"),
) -> None:
    """Train fundus_vessels and slo_vessels from a large teacher network. It needs a GPU."""
    from retinome.segmentation.device import select_device
    from retinome.settings import Settings
    from retinome.training.distillation import DistillationConfig, Distiller

    cases = [case for case in _read_split(datasets, "train") if case.modality != "octa"]
    device = select_device(Settings().device)
    distiller = Distiller(cases, style, output_directory, DistillationConfig(), device)
    images = distiller.label_images(distiller.train_teacher(imagenet))
    paths = " and ".join(map(str, distiller.train_student(images)))
    typer.echo(f"Wrote {paths}. Set RETINOME_WEIGHTS_DIR={output_directory} to use them.")


@commands.command()
def evaluate(
    datasets: DatasetsArgument,
    split: Annotated[
        Literal["train", "validation", "test"],
        typer.Option(help="Compare settings on `validation`, which training holds out."),
    ] = "test",
    weights: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A directory that `retinome train` wrote."),
    ] = None,
) -> None:
    """Score the networks against labelled data sets, with 95% intervals."""
    from tqdm import tqdm

    from retinome.segmentation.model_runner import ModelRunner
    from retinome.settings import Settings
    from retinome.training.evaluation import evaluate_networks

    raise_malloc_thresholds()
    settings, cases = Settings(), _read_split(datasets, split)
    model_runner = ModelRunner(weights or settings.weights_dir, settings.device)
    scores = evaluate_networks(model_runner, tqdm(cases, unit="image"))
    typer.echo(f"{'set':20}{'measure':34}{'images':>6}{'value':>8}  95% interval")
    for score in scores:
        low, high = score.interval
        figures = f"{score.image_count:6}{score.value:8.3f}  {low:.3f} to {high:.3f}"
        typer.echo(f"{score.dataset:19} {score.metric:34}{figures}")


def _read_split(directories: list[Path], split: Split) -> list[Case]:
    from retinome.training.datasets import read_cases

    if cases := read_cases(directories, split):
        return cases
    raise InvalidInputError(f"There are no {split} rows in {', '.join(map(str, directories))}.")
