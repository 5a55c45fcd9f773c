"""Fit a model to a folder of labelled faces and a folder of backgrounds. It needs PyTorch: the `train` extra."""

import argparse
import time
from importlib.util import find_spec
from pathlib import Path

from livefeat.cli.options import number
from livefeat.display.console import say
from livefeat.display.stages import stage_bars
from livefeat.errors import InputError, LivefeatError, OutputError
from livefeat.runs.atomic import locked, make_folder, write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("faces", type=Path, metavar="FACES", help="a folder of photos, with labels.csv")
    parser.add_argument("backgrounds", type=Path, metavar="BACKGROUNDS", help="a folder of photos without faces")
    parser.add_argument(
        "--scenes", type=Path, metavar="DIR", help="a folder of photos with people, and every face's box in faces.csv"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the model to write, such as mine.npz")
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", help="where finished stages are kept (default: FILE.stages)"
    )
    parser.add_argument(
        "--redo",
        action="append",
        default=[],
        metavar="STAGE",
        help="fit this stage again although it is cached; may be repeated",
    )
    parser.add_argument("--seed", type=number(int, 0, 2**31), default=0, metavar="N", help="(default: %(default)s)")
    parser.add_argument(
        "--effort",
        type=number(float, 0.001, 10),
        default=1.0,
        metavar="FACTOR",
        help="scales the samples and steps of every stage (default: 1)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(args: argparse.Namespace) -> int:
    if args.out.is_dir():
        raise OutputError(f"{args.out} is a folder; --out takes the name of the model file")
    if args.out.exists() and not args.overwrite:
        raise OutputError(f"{args.out} exists; add --overwrite to replace it")
    if not (find_spec("torch") and find_spec("onnx")):
        raise LivefeatError("training needs PyTorch and ONNX: pip install torch onnx")
    from livefeat.app.training import data_stamp, train
    from livefeat.training.dataset import Sources
    from livefeat.training.stages import STAGES

    if unknown := set(args.redo) - STAGES.keys():
        raise InputError(f"there is no stage {min(unknown)!r}; the stages are {', '.join(STAGES)}")
    sources = Sources(args.faces, args.backgrounds, args.scenes)
    stamp, start = data_stamp(sources), time.monotonic()
    cache = args.cache or args.out.with_name(f"{args.out.name}.stages")
    make_folder(args.out.parent)
    make_folder(cache)
    with locked(cache), stage_bars(STAGES) as report:
        options = {"seed": args.seed, "effort": args.effort, "redo": args.redo}
        model = train(sources, cache, stamp, **options, report=report)
    write_file(args.out, model, private=False, sync=True)
    say(f"Wrote {args.out} ({len(model) / 1e6:.1f} MB) in {(time.monotonic() - start) / 60:.1f} minutes")
    return 0
