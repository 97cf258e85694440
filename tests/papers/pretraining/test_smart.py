import numpy as np
import pytest
from papers.fetch.small_tables import problem_of, product_table

from featwright.cli import main
from featwright.papers.pretraining import smart as smart_trainer
from featwright.papers.pretraining.corpus import with_untouched_rows
from featwright.papers.smart.strategy import load_agent
from featwright.search.scorer import FeatureSet


def test_a_reward_comes_from_rows_that_the_episode_never_saw():
    X, y = product_table(200, 3)
    problem = problem_of(X, y)
    searched, scorer = with_untouched_rows(problem, np.random.default_rng(0))
    seen, tested = set(searched.data.columns["x0"]), set(problem.data.columns["x0"][scorer.tested])
    assert len(seen) == len(tested) == 100 and not seen & tested
    assert len(scorer([FeatureSet()])[0].predictions) == 100


def test_the_command_resumes_and_teaches_what_helped(tmp_path, monkeypatch, capsys):
    X, y = product_table(300, 4)
    X.assign(price=y).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "manifest.json").write_text('{"a.csv": "price"}')
    play, played = smart_trainer.play, []

    def stopping_once(problem, rng):
        played.append(play(problem, rng))
        if len(played) == 2:
            raise KeyboardInterrupt
        return played[-1]

    monkeypatch.setattr(smart_trainer, "play", stopping_once)
    options = ["--strategy=smart", "--lessons=2", "--steps=200", "--generated=0", "-j1"]
    for status in (130, 0):
        with pytest.raises(SystemExit) as stop:
            main(["pretrain", str(tmp_path), "-o", str(tmp_path / "agent"), *options])
        assert stop.value.code == status
    assert len(played) == 3 and "Smart(policy=" in capsys.readouterr().out
    agent = load_agent(tmp_path / "agent")
    facts, rewards = map(np.concatenate, zip(played[0], played[2], strict=True))
    values = agent.values([dict(zip(agent.facts, row, strict=True)) for row in facts])
    assert np.corrcoef(values, np.arcsinh(100 * rewards))[0, 1] > 0.5
