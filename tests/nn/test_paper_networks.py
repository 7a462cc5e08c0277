import pytest

from cpadnet import ModelError
from cpadnet.models import ModelSpec
from cpadnet.models.paper import paper_spec
from cpadnet.nn import build_network, count_cost


@pytest.mark.parametrize(
    ("name", "parameters", "table_macs"),
    [
        ("baseline", 6_690_787, 18.53e9),
        ("cpadnet", 9_598_947, 18.53e9),
        ("restormer", 11_729_932, 64.29e9),
        ("cpa-restormer", 15_117_324, 64.30e9),
    ],
)
def test_cost_is_the_papers(name, parameters, table_macs):
    cost = count_cost(paper_spec(name))
    assert cost.parameters == parameters
    assert cost.macs == pytest.approx(table_macs, rel=0.02)
    if "restormer" in name:
        assert cost.macs + cost.attention_macs == pytest.approx(70.5e9, rel=0.02)


def test_the_phone_embedding_adds_45_parameters():
    assert count_cost(paper_spec("cpadnet", "sidd")).parameters == 9_598_947 + 45


@pytest.mark.parametrize("heads", [(), (1,), (1, 3), (0, 2)])
def test_heads_must_divide_widths(heads):
    with pytest.raises(ModelError, match="heads"):
        build_network(ModelSpec("restormer", (4, 8), (1, 1), heads))
