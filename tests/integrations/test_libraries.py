import gymnasium
import minari
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def assert_replays(dataset):
    env = dataset.recover_environment()
    metadata = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for episode, facts in zip(dataset, metadata, strict=True):
        first, _ = env.reset(seed=int(facts["seed"]))
        steps = [env.step(action) for action in episode.actions]
        assert np.array_equal([first, *(step[0] for step in steps)], episode.observations)
        assert [step[1] for step in steps] == episode.rewards.tolist() and steps[-1][2]


@pytest.mark.parametrize(
    "options", ["", f"--observation one_hot --seed {2**64 - 5}", "--width 40 --height 40 --mines 300"]
)
def test_minari_loads_a_collected_dataset_and_it_replays(mines, options):
    code, out, err = mines(f"collect --agent random --games 300 {options}")
    assert code == 0, err
    dataset = minari.load_dataset(out.strip())
    assert dataset.total_episodes == 300
    assert_replays(dataset)
    assert "already exists" in mines(f"collect --agent random --games 1 {options}").err
    assert "must look like" in mines("collect --agent random --dataset ../up-v0").err


@pytest.mark.filterwarnings("error:reset ignores", "ignore:`.*` is set to None")
def test_minaris_own_collector():
    env = minari.DataCollector(gymnasium.make("mines_env:Minesweeper-v0"), record_infos=True)
    for game in range(5):
        _, info = env.reset(options={"minari_autoseed": True} if game else None)
        terminated = False
        while not terminated:
            _, _, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
    assert_replays(env.create_dataset("own-v0"))
