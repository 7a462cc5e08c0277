import pytest

from cpadnet import DataError
from cpadnet.training.recipe import load_recipe, recipe_names


@pytest.mark.parametrize("name", recipe_names())
def test_every_built_in_recipe_loads(name):
    recipe = load_recipe(name)
    assert recipe.model or recipe.start


def test_a_file_extends_its_base_with_paths_relative_to_itself(tmp_path):
    text = '\ufeffbase = "fast"\r\nsteps = 5\r\n[data]\r\nbatch = 2\r\npairs = "mine/pairs.csv"\r\n'
    (tmp_path / "mine.toml").write_text(text, "utf-8", newline="")
    recipe = load_recipe(tmp_path / "mine.toml")
    assert (recipe.steps, recipe.minutes, recipe.data.batch) == (5, None, 2)
    assert recipe.data.mix == load_recipe("fast").data.mix
    assert recipe.data.pairs == str(tmp_path / "mine" / "pairs.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "fast"\ndata.bach = 2', "unknown key data.bach; did you mean batch"),
        ('base = "fast"\nsteps = "many"', "steps must be a whole number"),
        ('base = "fast"\ndata.batch = 0', "data.batch must be at least 1"),
        ('base = "fast"\noptimiser.name = "sgd"', "must be one of adam, muon, natural"),
        ('base = "bad.toml"', "circle"),
        ("steps = 1", "model"),
        ("steps = ", "line 1|end of document"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(DataError, match=rf"bad\.toml: .*({message})"):
        load_recipe(tmp_path / "bad.toml")
