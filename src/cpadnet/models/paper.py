"""The four networks of the paper's Table 1, and the camera ranges of its two data sets."""

from dataclasses import replace

from cpadnet.models.spec import ModelSpec
from cpadnet.vector import Encoder

ENCODERS = {
    "sid": Encoder(iso=(50, 25600), exposure_s=(0.033, 0.1), f_number=(3.2, 22)),
    "sidd": Encoder(
        iso=(50, 10000), exposure_s=(1 / 8460, 1 / 20), f_number=None, devices=("G4", "GP", "IP", "N6", "S6")
    ),
}
DROPOUT = 0.2

_NAF = ModelSpec("naf", (32, 64, 128, 256), (4, 4, 4, 8))
_RESTORMER = ModelSpec("restormer", (32, 64, 128, 256), (4, 6, 6, 8), heads=(1, 2, 4, 8), refinement_blocks=4)
NETWORKS = {"baseline": _NAF, "cpadnet": _NAF, "restormer": _RESTORMER, "cpa-restormer": _RESTORMER}
_CONDITIONED = ("cpadnet", "cpa-restormer")


def paper_spec(network: str, dataset: str = "sid") -> ModelSpec:
    """One of `NETWORKS`. If it is a conditioned one, "sid" gives it the F-number and "sidd" the phone."""
    spec = NETWORKS[network]
    return replace(spec, encoder=ENCODERS[dataset], dropout=DROPOUT) if network in _CONDITIONED else spec
