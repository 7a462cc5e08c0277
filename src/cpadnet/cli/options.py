"""Options that several commands share."""

from typing import Annotated

from typer import Option

Model = Annotated[str, Option("--model", metavar="NAME_OR_FILE", help="fast, cpadnet or a checkpoint file.")]
Device = Annotated[str, Option("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[
    str, Option("--precision", metavar="NAME", help="auto (16-bit where the hardware has it) or fp32.")
]
Threads = Annotated[int | None, Option("--threads", min=1, metavar="N", help="Use at most this many cores.")]
Json = Annotated[bool, Option("--json", help="Print one line of JSON a photo, and nothing else.")]
