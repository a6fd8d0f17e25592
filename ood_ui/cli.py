"""The `ood-lens` command: its arguments, and how it fails."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from ood_core.errors import LensError
from ood_core.readers.reading import TableLayout
from ood_ui import commands, launcher

# Flags of `train` that are short for `--set KEY=VALUE`.
DATA_FLAGS = {
    "label": "the column or attribute to predict; several, comma-separated, for several tasks",
    "task": "auto, classes or regression",
    "split": "the shift: random, size, scaffold, date or column",
    "split_column": "the column behind a date or column split",
    "truth": "the edge attribute that marks true edges",
    "environment": "the column of true environments",
    "layout": f"what a table holds: {', '.join(get_args(TableLayout))}",
    "source_column": "the column of an edge's first end",
    "target_column": "the column of an edge's second end",
    "text_column": "the column of SMILES or sentences",
    "graph_column": "the column that tells several graphs apart",
    "time_column": "the column of times, for a dynamic method",
}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ood-lens", description="See what a graph model relies on. With no command, serve the dashboard."
    )
    parser.add_argument("--host", default="127.0.0.1", help="address to serve on (default: loopback)")
    parser.add_argument(
        "--port", type=_positive, help="port to serve on (default: 8501, or the next free one)"
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument(
        "--allow-training", action="store_true", help="beyond loopback, let visitors train and delete"
    )
    parser.add_argument(
        "--allowed-host", action="append", default=[], metavar="NAME", help="a host name to answer to"
    )
    parser.set_defaults(handler=launcher.serve)
    subparsers = parser.add_subparsers(metavar="COMMAND")

    def command(
        name: str, summary: str, device: bool = False, tables: bool = False
    ) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(name, help=summary, description=summary)
        sub.set_defaults(handler=getattr(commands, name))
        sub.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
        if device:
            sub.add_argument(
                "--device", default=argparse.SUPPRESS, help="auto (the default), cpu, cuda or cuda:N"
            )
        if tables:
            sub.add_argument("files", nargs="+", type=Path, metavar="FILE")
            group = sub.add_argument_group(
                "correcting how a table is read (columns by name, or by number from 1)"
            )
            group.add_argument("--layout", choices=get_args(TableLayout))
            group.add_argument(
                "--header", action=argparse.BooleanOptionalAction, help="the first row names columns"
            )
            for column in ("source", "target", "text", "graph"):
                group.add_argument(f"--{column}-column", metavar="COLUMN")
        return sub

    command("info", "say what files hold", tables=True)
    command("runs", "list the shipped runs and your own")

    train = command("train", "train a method and store the run", device=True)
    train.add_argument("dataset", metavar="DATASET", help="a benchmark's name, or a file of your own")
    train.add_argument("method", metavar="METHOD")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a dataset or method setting"
    )
    train.add_argument("--out", type=Path, metavar="DIR", help="the run's folder (default: among your runs)")
    train.add_argument("--no-projection", action="store_true", help="skip UMAP; maps use PCA")
    own_data = train.add_argument_group("for a file of your own")
    for key, summary in DATA_FLAGS.items():
        own_data.add_argument(
            f"--{key.replace('_', '-')}", action=_AsSetting, metavar="VALUE", dest=key, help=summary
        )
    for flag, stated in (("--header", True), ("--no-header", False)):
        own_data.add_argument(
            flag,
            action="append_const",
            dest="set",
            const=f"header={stated}",
            help=f"the first row {'names columns' if stated else 'is data'}",
        )

    explain = command("explain", "predict for graphs and score their edges", device=True, tables=True)
    explain.add_argument("--run", required=True, metavar="ID_OR_DIR", help="such as spurious-motif/gil")
    explain.add_argument("--task", help="which label or target, where a run has several")
    explain.add_argument("--node", help="which node, for a node or dynamic run")
    explain.add_argument("--time", type=int, help="which snapshot, for a dynamic run")
    explain.add_argument(
        "--out", type=Path, metavar="FILE", help="also write .csv, .json, .graphml, .svg, .png or .html"
    )
    explain.add_argument(
        "--compare", action="append", default=[], metavar="ID_OR_DIR", help="add a run to an .html report"
    )

    sweep = command("sweep", "train the grids of a TOML file", device=True)
    sweep.add_argument("file", type=Path, metavar="FILE.toml")
    sweep.add_argument(
        "--workers", type=_positive, default=min(8, os.cpu_count() or 1), help="local processes"
    )
    sweep.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to run on instead")
    sweep.add_argument(
        "--out", type=Path, metavar="DIR", help="where the runs go, in place of the file's `out`"
    )
    return parser


class _AsSetting(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option: str | None = None,
    ) -> None:
        namespace.set = [*namespace.set, f"{self.dest}={values}"]


def _check_out(arguments: argparse.Namespace) -> None:
    """Results must not replace the file that they came from."""
    out = getattr(arguments, "out", None)
    for path in getattr(arguments, "files", []):
        if out is not None and out.exists() and path.exists() and out.samefile(path):
            raise LensError(f"--out {out} would overwrite the input. Choose another name.")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # Python's default would rescan PyTorch's many objects all through a large file, and again at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # a console's code page may lack a user's letters
    try:
        _check_out(arguments)
        return arguments.handler(arguments) or 0
    except LensError as error:
        print(f"ood-lens: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `ood-lens runs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


if __name__ == "__main__":
    sys.exit(main())
