"""`hardware`: the hardware profiles."""

import click

from spikevox_neuro.cli import options
from spikevox_neuro.profiles.loader import bundled_hardware, load_hardware
from spikevox_neuro.reporting.document import show
from spikevox_neuro.reporting.hardware import hardware_list, hardware_summary


@click.command()
@click.argument("name", required=False)
@click.option("--check", "checking", is_flag=True, help="Only validate it and list its gaps.")
@options.json
def hardware(name: str | None, checking: bool, as_json: bool) -> None:
    """List the hardware profiles, or show or check the bundled NAME or a TOML file."""
    profiles = [load_hardware(own) for own in ([name] if name else bundled_hardware())]
    if as_json:
        found = {p.name: p.model_dump(exclude_none=True) | {"gaps": p.gaps()} for p in profiles}
        options.print_json(found[profiles[0].name] if name else found)
    elif checking:
        show([line for p in profiles for line in (f"{p.name} is valid.", *p.gaps())])
    elif name:
        show([*hardware_summary(profiles[0]), *profiles[0].gaps()])
    else:
        show(hardware_list(profiles))
